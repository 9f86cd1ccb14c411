from pulumi_saga.plugin import serve
from pulumi_saga_fastly import ServiceVcl

serve("saga-fastly", "0.2.0", [ServiceVcl])
