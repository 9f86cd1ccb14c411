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
        """The argument `comment`, or its default."""
        version_comment: Output[str]
        """The argument `version_comment`, or its default."""
        backends: Output[list[_args.ServiceVclBackendArgs]]
        """The argument `backends`, or its default."""
        conditions: Output[list[_args.ServiceVclConditionArgs]]
        """The argument `conditions`, or its default."""
        domains: Output[list[_args.ServiceVclDomainArgs]]
        """The argument `domains`, or its default."""
        dynamicsnippets: Output[list[_args.ServiceVclDynamicsnippetArgs]]
        """The argument `dynamicsnippets`, or its default."""
        headers: Output[list[_args.ServiceVclHeaderArgs]]
        """The argument `headers`, or its default."""
        healthchecks: Output[list[_args.ServiceVclHealthcheckArgs]]
        """The argument `healthchecks`, or its default."""
        snippets: Output[list[_args.ServiceVclSnippetArgs]]
        """The argument `snippets`, or its default."""
        versionless_domains: Output[list[_args.ServiceVclDomainArgs]]
        """The argument `versionless_domains`, or its default."""
        acls: Output[list[_rule_args.ServiceVclAclArgs]]
        """The argument `acls`, or its default."""
        acl_entries: Output[dict[str, list[_rule_args.ServiceVclAclEntryArgs]]]
        """The argument `acl_entries`, or its default."""
        cache_settings: Output[list[_rule_args.ServiceVclCacheSettingArgs]]
        """The argument `cache_settings`, or its default."""
        dictionaries: Output[list[_rule_args.ServiceVclDictionaryArgs]]
        """The argument `dictionaries`, or its default."""
        dictionary_items: Output[dict[str, dict[str, str]]]
        """The argument `dictionary_items`, or its default."""
        directors: Output[list[_rule_args.ServiceVclDirectorArgs]]
        """The argument `directors`, or its default."""
        gzips: Output[list[_rule_args.ServiceVclGzipArgs]]
        """The argument `gzips`, or its default."""
        rate_limiters: Output[list[_rule_args.ServiceVclRateLimiterArgs]]
        """The argument `rate_limiters`, or its default."""
        request_settings: Output[list[_rule_args.ServiceVclRequestSettingArgs]]
        """The argument `request_settings`, or its default."""
        response_objects: Output[list[_rule_args.ServiceVclResponseObjectArgs]]
        """The argument `response_objects`, or its default."""
        vcls: Output[list[_rule_args.ServiceVclVclArgs]]
        """The argument `vcls`, or its default."""
        logging_bigqueries: Output[list[_log_args.ServiceVclLoggingBigqueryArgs]]
        """The argument `logging_bigqueries`, or its default."""
        logging_blobstorages: Output[list[_log_args.ServiceVclLoggingBlobstorageArgs]]
        """The argument `logging_blobstorages`, or its default."""
        logging_cloudfiles: Output[list[_log_args.ServiceVclLoggingCloudfileArgs]]
        """The argument `logging_cloudfiles`, or its default."""
        logging_datadogs: Output[list[_log_args.ServiceVclLoggingDatadogArgs]]
        """The argument `logging_datadogs`, or its default."""
        logging_digitaloceans: Output[list[_log_args.ServiceVclLoggingDigitaloceanArgs]]
        """The argument `logging_digitaloceans`, or its default."""
        logging_elasticsearches: Output[list[_log_args.ServiceVclLoggingElasticsearchArgs]]
        """The argument `logging_elasticsearches`, or its default."""
        logging_ftps: Output[list[_log_args.ServiceVclLoggingFtpArgs]]
        """The argument `logging_ftps`, or its default."""
        logging_gcs: Output[list[_log_args.ServiceVclLoggingGcArgs]]
        """The argument `logging_gcs`, or its default."""
        logging_googlepubsubs: Output[list[_log_args.ServiceVclLoggingGooglepubsubArgs]]
        """The argument `logging_googlepubsubs`, or its default."""
        logging_grafanacloudlogs: Output[list[_log_args.ServiceVclLoggingGrafanacloudlogArgs]]
        """The argument `logging_grafanacloudlogs`, or its default."""
        logging_herokus: Output[list[_log_args.ServiceVclLoggingHerokusArgs]]
        """The argument `logging_herokus`, or its default."""
        logging_honeycombs: Output[list[_log_args.ServiceVclLoggingHoneycombArgs]]
        """The argument `logging_honeycombs`, or its default."""
        logging_https: Output[list[_log_args.ServiceVclLoggingHttpArgs]]
        """The argument `logging_https`, or its default."""
        logging_kafkas: Output[list[_log_args.ServiceVclLoggingKafkaArgs]]
        """The argument `logging_kafkas`, or its default."""
        logging_kineses: Output[list[_log_args.ServiceVclLoggingKineseArgs]]
        """The argument `logging_kineses`, or its default."""
        logging_logentries: Output[list[_log_args.ServiceVclLoggingLogentryArgs]]
        """The argument `logging_logentries`, or its default."""
        logging_logglies: Output[list[_log_args.ServiceVclLoggingLogglyArgs]]
        """The argument `logging_logglies`, or its default."""
        logging_logshuttles: Output[list[_log_args.ServiceVclLoggingLogshuttleArgs]]
        """The argument `logging_logshuttles`, or its default."""
        logging_newrelicotlps: Output[list[_log_args.ServiceVclLoggingNewrelicotlpArgs]]
        """The argument `logging_newrelicotlps`, or its default."""
        logging_newrelics: Output[list[_log_args.ServiceVclLoggingNewrelicArgs]]
        """The argument `logging_newrelics`, or its default."""
        logging_openstacks: Output[list[_log_args.ServiceVclLoggingOpenstackArgs]]
        """The argument `logging_openstacks`, or its default."""
        logging_papertrails: Output[list[_log_args.ServiceVclLoggingPapertrailArgs]]
        """The argument `logging_papertrails`, or its default."""
        logging_s3s: Output[list[_args.ServiceVclLoggingS3Args]]
        """The argument `logging_s3s`, or its default."""
        logging_scalyrs: Output[list[_log_args.ServiceVclLoggingScalyrArgs]]
        """The argument `logging_scalyrs`, or its default."""
        logging_sftps: Output[list[_log_args.ServiceVclLoggingSftpArgs]]
        """The argument `logging_sftps`, or its default."""
        logging_splunks: Output[list[_log_args.ServiceVclLoggingSplunkArgs]]
        """The argument `logging_splunks`, or its default."""
        logging_sumologics: Output[list[_log_args.ServiceVclLoggingSumologicArgs]]
        """The argument `logging_sumologics`, or its default."""
        logging_syslogs: Output[list[_log_args.ServiceVclLoggingSyslogArgs]]
        """The argument `logging_syslogs`, or its default."""
        product_enablement: Output[_product_args.ServiceVclProductEnablementArgs | None]
        """The argument `product_enablement`, or its default."""
        image_optimizer_default_settings: Output[_product_args.ServiceVclImageOptimizerDefaultSettingsArgs | None]
        """The argument `image_optimizer_default_settings`, or its default."""
        default_host: Output[str]
        """The argument `default_host`, or its default."""
        default_ttl: Output[int]
        """The argument `default_ttl`, or its default."""
        http3: Output[bool]
        """The argument `http3`, or its default."""
        stale_if_error: Output[bool]
        """The argument `stale_if_error`, or its default."""
        stale_if_error_ttl: Output[int]
        """The argument `stale_if_error_ttl`, or its default."""
        activate: Output[bool]
        """The argument `activate`, or its default."""
        stage: Output[bool]
        """The argument `stage`, or its default."""
        smoke_test: Output[_args.ServiceVclSmokeTestArgs | None]
        """The argument `smoke_test`, or its default."""
        adopt: Output[bool]
        """The argument `adopt`, or its default."""
        prune: Output[bool]
        """The argument `prune`, or its default."""
        force_destroy: Output[bool]
        """The argument `force_destroy`, or its default."""
        reuse: Output[bool]
        """The argument `reuse`, or its default."""
        force_refresh: Output[bool]
        """Always false. It is there for programs that read it from `pulumi_fastly`."""
        imported: Output[bool]
        """Always false. It is there for programs that read it from `pulumi_fastly`."""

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
