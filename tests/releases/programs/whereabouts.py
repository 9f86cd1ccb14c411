import pulumi
from disk_site import Whereabouts

import pulumi_saga

pulumi.export("program", pulumi_saga.__file__)
pulumi.export("host", Whereabouts("whereabouts").library)
