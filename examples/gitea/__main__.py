import pulumi
from gitea_project import Project, ProjectArgs

config = pulumi.Config()
webhook_url = config.get("webhookUrl")

project = Project(
    "shop",
    ProjectArgs(
        organization=config.get("organization", "acme"),
        repository=config.get("repository", "shop"),
        description=config.get("description", "The shop"),
        team=config.get("team", "developers"),
        webhooks={webhook_url: config.require_secret("webhookSecret")} if webhook_url else {},
        deploy_keys=config.get_object("deployKeys", {}),
    ),
)
pulumi.export("cloneUrl", project.clone_url)
