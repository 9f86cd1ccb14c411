"""Gives a `ServiceVcl` in a Python program the attributes that `pulumi_fastly.ServiceVcl` has."""

import copy
import inspect
import sys
from typing import TYPE_CHECKING, Any

from pulumi import Output

from pulumi_saga_fastly import _args
from pulumi_saga_fastly._declared import taken_by_subclass
from pulumi_saga_fastly._fields import Field, fields_of
from pulumi_saga_fastly._in_program import output_of, respelled, with_ids

if TYPE_CHECKING:
    from pulumi_saga_fastly import _log_args, _product_args, _rule_args

# The arguments whose blocks have an id: its field, and the output that has the ids by name.
_IDS = {
    "acls": ("acl_id", "acl_ids"),
    "dictionaries": ("dictionary_id", "dictionary_ids"),
    "dynamicsnippets": ("snippet_id", "dynamic_snippet_ids"),
    "rate_limiters": ("ratelimiter_id", "ratelimiter_ids"),
}


class ArgumentsAsOutputs:
    """It goes before `Composite` among the bases, whose constructor it wraps."""

    if TYPE_CHECKING:  # at run time these would be outputs that `steps` has to return
        comment: Output[str]
        version_comment: Output[str]
        backends: Output[list[_args.ServiceVclBackendArgs]]
        conditions: Output[list[_args.ServiceVclConditionArgs]]
        domains: Output[list[_args.ServiceVclDomainArgs]]
        dynamicsnippets: Output[list[_args.ServiceVclDynamicsnippetArgs]]
        headers: Output[list[_args.ServiceVclHeaderArgs]]
        healthchecks: Output[list[_args.ServiceVclHealthcheckArgs]]
        snippets: Output[list[_args.ServiceVclSnippetArgs]]
        versionless_domains: Output[list[_args.ServiceVclDomainArgs]]
        acls: Output[list[_rule_args.ServiceVclAclArgs]]
        acl_entries: Output[dict[str, list[_rule_args.ServiceVclAclEntryArgs]]]
        cache_settings: Output[list[_rule_args.ServiceVclCacheSettingArgs]]
        dictionaries: Output[list[_rule_args.ServiceVclDictionaryArgs]]
        dictionary_items: Output[dict[str, dict[str, str]]]
        directors: Output[list[_rule_args.ServiceVclDirectorArgs]]
        gzips: Output[list[_rule_args.ServiceVclGzipArgs]]
        rate_limiters: Output[list[_rule_args.ServiceVclRateLimiterArgs]]
        request_settings: Output[list[_rule_args.ServiceVclRequestSettingArgs]]
        response_objects: Output[list[_rule_args.ServiceVclResponseObjectArgs]]
        vcls: Output[list[_rule_args.ServiceVclVclArgs]]
        logging_bigqueries: Output[list[_log_args.ServiceVclLoggingBigqueryArgs]]
        logging_blobstorages: Output[list[_log_args.ServiceVclLoggingBlobstorageArgs]]
        logging_cloudfiles: Output[list[_log_args.ServiceVclLoggingCloudfileArgs]]
        logging_datadogs: Output[list[_log_args.ServiceVclLoggingDatadogArgs]]
        logging_digitaloceans: Output[list[_log_args.ServiceVclLoggingDigitaloceanArgs]]
        logging_elasticsearches: Output[list[_log_args.ServiceVclLoggingElasticsearchArgs]]
        logging_ftps: Output[list[_log_args.ServiceVclLoggingFtpArgs]]
        logging_gcs: Output[list[_log_args.ServiceVclLoggingGcArgs]]
        logging_googlepubsubs: Output[list[_log_args.ServiceVclLoggingGooglepubsubArgs]]
        logging_grafanacloudlogs: Output[list[_log_args.ServiceVclLoggingGrafanacloudlogArgs]]
        logging_herokus: Output[list[_log_args.ServiceVclLoggingHerokusArgs]]
        logging_honeycombs: Output[list[_log_args.ServiceVclLoggingHoneycombArgs]]
        logging_https: Output[list[_log_args.ServiceVclLoggingHttpArgs]]
        logging_kafkas: Output[list[_log_args.ServiceVclLoggingKafkaArgs]]
        logging_kineses: Output[list[_log_args.ServiceVclLoggingKineseArgs]]
        logging_logentries: Output[list[_log_args.ServiceVclLoggingLogentryArgs]]
        logging_logglies: Output[list[_log_args.ServiceVclLoggingLogglyArgs]]
        logging_logshuttles: Output[list[_log_args.ServiceVclLoggingLogshuttleArgs]]
        logging_newrelicotlps: Output[list[_log_args.ServiceVclLoggingNewrelicotlpArgs]]
        logging_newrelics: Output[list[_log_args.ServiceVclLoggingNewrelicArgs]]
        logging_openstacks: Output[list[_log_args.ServiceVclLoggingOpenstackArgs]]
        logging_papertrails: Output[list[_log_args.ServiceVclLoggingPapertrailArgs]]
        logging_s3s: Output[list[_args.ServiceVclLoggingS3Args]]
        logging_scalyrs: Output[list[_log_args.ServiceVclLoggingScalyrArgs]]
        logging_sftps: Output[list[_log_args.ServiceVclLoggingSftpArgs]]
        logging_splunks: Output[list[_log_args.ServiceVclLoggingSplunkArgs]]
        logging_sumologics: Output[list[_log_args.ServiceVclLoggingSumologicArgs]]
        logging_syslogs: Output[list[_log_args.ServiceVclLoggingSyslogArgs]]
        product_enablement: Output[_product_args.ServiceVclProductEnablementArgs | None]
        image_optimizer_default_settings: Output[_product_args.ServiceVclImageOptimizerDefaultSettingsArgs | None]
        default_host: Output[str]
        default_ttl: Output[int]
        http3: Output[bool]
        stale_if_error: Output[bool]
        stale_if_error_ttl: Output[int]
        activate: Output[bool]
        stage: Output[bool]
        smoke_test: Output[_args.ServiceVclSmokeTestArgs | None]
        adopt: Output[bool]
        prune: Output[bool]
        force_destroy: Output[bool]
        reuse: Output[bool]
        force_refresh: Output[bool]
        imported: Output[bool]

    else:  # a type checker keeps the overloads of `Composite`

        def __init__(self, resource_name, args=None, opts=None, **kwargs):
            is_object = isinstance(args, _args.ServiceVclArgs)
            given = vars(args := copy.copy(args)) if is_object else kwargs
            fields = _own_fields(type(self), args)
            given.update({name: respelled(given[name], field) for name, field in fields.items() if name in given})
            super().__init__(resource_name, args, opts, **kwargs)
            _add_outputs(self, given, fields)


def _own_fields(cls: Any, args: object) -> dict[str, Field]:
    """The arguments, less the connection and those that a subclass has its own meaning for."""
    taken = {"fastly"} | taken_by_subclass(_class_of_arguments(cls, args))
    return {name: field for name, field in fields_of(_args.ServiceVclArgs).items() if name not in taken}


def _class_of_arguments(cls: Any, args: object) -> type[_args.ServiceVclArgs]:
    """A subclass takes more arguments by annotating its `steps` with them."""
    hint: Any = type(args)
    if not isinstance(args, _args.ServiceVclArgs):
        hint = list(inspect.signature(cls.steps).parameters.values())[1].annotation
    if isinstance(hint, str):
        hint = vars(sys.modules[cls.steps.__module__]).get(hint)
    return hint if isinstance(hint, type) and issubclass(hint, _args.ServiceVclArgs) else _args.ServiceVclArgs


def _add_outputs(service: Any, given: dict[str, Any], fields: dict[str, Field]) -> None:
    from_state = {name for base in type(service).__mro__ for name in vars(base).get("_annotations", ())}
    outputs = {name: Output.from_input(False) for name in ("force_refresh", "imported")}
    for name, field in fields.items():
        if name not in from_state:
            outputs[name] = output_of(service, given.get(name), field)
    for name, (id_field, ids) in _IDS.items():
        if name in outputs:
            outputs[name] = with_ids(outputs[name], id_field, getattr(service, ids))
    for name, output in outputs.items():
        set_by_subclass = name not in given and (hasattr(service, name) or name in from_state)
        if not set_by_subclass:
            vars(service)[name] = output
