import pulumi
from rotating_login import RotatingLogin, RotatingLoginArgs

config = pulumi.Config()

login = RotatingLogin(
    "shop",
    RotatingLoginArgs(
        name=config.get("name", "shop"),
        days=config.get_float("days", 30),
        generation=config.get_int("generation", 1),
        readers=config.get_object("readers", []),
    ),
)
pulumi.export("username", login.username)
