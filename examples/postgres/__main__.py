import pulumi
from app_database import AppDatabase, AppDatabaseArgs

config = pulumi.Config()

shop = AppDatabase(
    "shop",
    AppDatabaseArgs(
        database="shop",
        role="shop_app",
        password=config.require_secret("appPassword"),
        schemas=config.get_object("schemas", {"orders": ["USAGE", "CREATE"]}),
    ),
)
pulumi.export("database", shop.database)
