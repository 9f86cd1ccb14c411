"""Steps and composites for AWS. They act as the identity that pulumi-aws has, through an `Aws` in the `Args`."""

from pulumi_saga_aws._access_keys import AccessKeyWorks, IamAccessKey, IamRotatingAccessKey, IssuedKey
from pulumi_saga_aws._bucket_events import BucketEvents, BucketEventsArgs
from pulumi_saga_aws._bucket_notification import BucketNotification, BucketNotificationArgs
from pulumi_saga_aws._call import AwsCall
from pulumi_saga_aws._call_result import CallResult
from pulumi_saga_aws._client import AwsClient
from pulumi_saga_aws._connection import Aws
from pulumi_saga_aws._custom_resource import AwsCustomResource, AwsCustomResourceArgs
from pulumi_saga_aws._iam import IamUser, IamUserPolicy
from pulumi_saga_aws._iam_role import IamRole, IamRolePolicy, IamRolePolicyAttachment
from pulumi_saga_aws._lambda import LambdaPermission
from pulumi_saga_aws._operations import Call, Lookup
from pulumi_saga_aws._role_with_policies import RoleWithPolicies, RoleWithPoliciesArgs
from pulumi_saga_aws._route53 import Route53Record
from pulumi_saga_aws._s3 import S3EventBridge, S3Notification, S3QueueNotification
from pulumi_saga_aws._secrets_manager import SecretsManagerSecret
from pulumi_saga_aws._sns import SnsSubscription, SnsTopic
from pulumi_saga_aws._sqs import SqsQueue, SqsQueueStatement
from pulumi_saga_aws._ssm import SsmParameter
from pulumi_saga_aws._statement import PolicyStatement, PolicyStatementArgs, ResourcePolicyStatement
from pulumi_saga_aws._step import AwsObject

__all__ = [
    "AccessKeyWorks",
    "Aws",
    "AwsCall",
    "AwsClient",
    "AwsCustomResource",
    "AwsCustomResourceArgs",
    "AwsObject",
    "BucketEvents",
    "BucketEventsArgs",
    "BucketNotification",
    "BucketNotificationArgs",
    "Call",
    "CallResult",
    "IamAccessKey",
    "IamRole",
    "IamRolePolicy",
    "IamRolePolicyAttachment",
    "IamRotatingAccessKey",
    "IamUser",
    "IamUserPolicy",
    "IssuedKey",
    "LambdaPermission",
    "Lookup",
    "PolicyStatement",
    "PolicyStatementArgs",
    "ResourcePolicyStatement",
    "RoleWithPolicies",
    "RoleWithPoliciesArgs",
    "Route53Record",
    "S3EventBridge",
    "S3Notification",
    "S3QueueNotification",
    "SecretsManagerSecret",
    "SnsSubscription",
    "SnsTopic",
    "SqsQueue",
    "SqsQueueStatement",
    "SsmParameter",
]
