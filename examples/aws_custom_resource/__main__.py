"""Resources made of plain boto3 operations: a table, a row in it, and a password that AWS generates once."""

import pulumi

from pulumi_saga_aws import AwsCustomResource, Call, Lookup

this_table = {"TableName": Call.ID}
table = AwsCustomResource(
    "table",
    name=f"settings-{pulumi.get_stack()}",
    on_create=Call(
        service="dynamodb",
        action="create_table",
        parameters={
            **this_table,
            "KeySchema": [{"AttributeName": "key", "KeyType": "HASH"}],
            "AttributeDefinitions": [{"AttributeName": "key", "AttributeType": "S"}],
            "BillingMode": "PAY_PER_REQUEST",
        },
    ),
    on_delete=Call(service="dynamodb", action="delete_table", parameters=this_table),
    lookup=Lookup(call=Call(service="dynamodb", action="describe_table", parameters=this_table)),
    waiter=Call(service="dynamodb", action="table_exists", parameters=this_table),
    outputs={"arn": "TableDescription.TableArn || Table.TableArn"},
)

key = {"key": {"S": "greeting"}}
item = {**key, "value": {"S": pulumi.Config().get("greeting", "hello")}}
AwsCustomResource(
    "greeting",
    name=table.id.apply(lambda table: f"{table}/greeting"),
    on_update=Call(service="dynamodb", action="put_item", parameters={"TableName": table.id, "Item": item}),
    on_delete=Call(service="dynamodb", action="delete_item", parameters={"TableName": table.id, "Key": key}),
    lookup=Lookup(
        call=Call(
            service="dynamodb",
            action="get_item",
            parameters={"TableName": table.id, "Key": key, "ConsistentRead": True},
        ),
        select="Item",
        drift={"Item": "@"},
    ),
)

password = AwsCustomResource(
    "password",
    on_create=Call(service="secretsmanager", action="get_random_password", parameters={"PasswordLength": 24}),
    secret_outputs={"password": "RandomPassword"},
)

pulumi.export("table_arn", table.data["arn"])
pulumi.export("password", password.secret_data["password"])
