from pulumi_saga.plugin import serve
from pulumi_saga_aws import AwsCustomResource, BucketEvents, BucketNotification, PolicyStatement, RoleWithPolicies

serve("saga-aws", "0.2.0", [AwsCustomResource, BucketEvents, BucketNotification, PolicyStatement, RoleWithPolicies])
