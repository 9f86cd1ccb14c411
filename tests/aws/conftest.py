from moto_server import moto  # noqa: F401
