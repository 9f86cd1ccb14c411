"""Products, which are switched on for a whole service and are live at once."""

from pulumi_saga_fastly.testing._fields import Kind
from pulumi_saga_fastly.testing._kinds import IMAGE_SETTINGS
from pulumi_saga_fastly.testing._replies import Json, Refusal, not_found
from pulumi_saga_fastly.testing._service import Service, Version

_PLAIN = Kind("Product", "", {})

# Each product's configuration.
PRODUCTS = {
    "api_discovery": _PLAIN,
    "bot_management": Kind("Product", "", {"contentguard": "off"}, choices={"contentguard": "off on"}),
    "brotli_compression": _PLAIN,
    "ddos_protection": Kind("Product", "", {"mode": "log"}, choices={"mode": "off log block"}),
    "domain_inspector": _PLAIN,
    "image_optimizer": _PLAIN,
    "log_explorer_insights": _PLAIN,
    "ngwaf": Kind(
        "Product", "workspace_id", {"traffic_ramp": 100}, ranges={"traffic_ramp": (0, 100)}, numbers_as_text=True
    ),
    "origin_inspector": _PLAIN,
    "websockets": _PLAIN,
}

_IMAGE_DOCS = "https://www.fastly.com/documentation/reference/api/services/image-optimizer-default-settings/"


def on_product(service: Service, product: str, entitled: bool, method: str, path: list[str], sent: Json) -> Json | None:
    if product not in PRODUCTS:
        raise Refusal(404, "Not found")
    kind, held = PRODUCTS[product], service.products.get(product)
    reply = {
        "product": {"id": product, "object": "product"},
        "service": {"id": service.id, "object": "service"},
        "_links": {"self": "/".join(["/enabled-products/v1", product, "services", service.id, *path])},
    }
    match method, path:
        case "PUT" | "DELETE", [] if not entitled:
            raise _product_error(f"not entitled to {'enable' if method == 'PUT' else 'disable'} product")
        case "PUT", []:
            # Bot management takes its configuration only in a call of its own.
            service.products[product] = kind.merge(held or kind.blank(), {} if product == "bot_management" else sent)
            return reply
        case "DELETE", []:
            service.products.pop(product, None)
            return None
        case _ if held is None:
            raise _product_error("no product on service")
        case "GET", []:
            return reply
        case "GET", ["configuration"] if held:
            return reply | {"configuration": kind.show(held)}
        case "PATCH", ["configuration"] if held:
            held = service.products[product] = kind.merge(held, sent)
            return reply | {"configuration": kind.show({name: held[name] for name in held if name in sent})}
    raise Refusal(404, "Not found")


def on_image_settings(service: Service, version: Version, method: str, sent: Json) -> Json:
    """The image optimizer's defaults belong to a version, but can be reached only while the product is on."""
    if "image_optimizer" not in service.products:
        detail = "Image Optimizer is not enabled on this service."
        raise not_found(detail) if method == "GET" else _image_error(detail)
    if method == "PATCH":
        settings = IMAGE_SETTINGS.merge(version.image_settings, sent)
        for name, label in (("webp_quality", "WebP"), ("jpeg_quality", "JPEG")):
            if not 1 <= settings[name] <= 100:
                bound = "less than or equal to 100" if settings[name] > 100 else "greater than or equal to 1"
                raise _image_error(f"{label} quality must be {bound}.")
        version.image_settings = settings
    return version.image_settings


def _product_error(title: str) -> Refusal:
    refusal = Refusal(400, title)
    refusal.body = {"type": "", "title": title, "status": 400, "errors": None, "detail": ""}
    return refusal


def _image_error(detail: str) -> Refusal:
    refusal = Refusal(400, detail)
    refusal.body = {"type": _IMAGE_DOCS, "title": "Bad request", "detail": detail}
    return refusal
