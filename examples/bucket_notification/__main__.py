"""A queue for each team, fed by a bucket that exists already and that other stacks use too.

pulumi config set bucket NAME
pulumi config set teams '["images", "videos"]'
"""

import pulumi

from pulumi_saga_aws import BucketNotification

config = pulumi.Config()

for team in config.get_object("teams") or ["images"]:
    uploads = BucketNotification(
        team,
        bucket=config.require("bucket"),
        queue_name=f"{team}-uploads-{pulumi.get_stack()}",
        prefix=f"{team}/",
    )
    pulumi.export(team, uploads.queue_url)
