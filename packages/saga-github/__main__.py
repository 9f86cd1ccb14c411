from pulumi_saga.plugin import serve
from pulumi_saga_github import DeliveredAccessKey, Webhook

serve("saga-github", "0.2.0", [DeliveredAccessKey, Webhook])
