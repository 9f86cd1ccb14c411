"""A Fastly service as one Pulumi resource that rolls back."""

import typing

from pulumi_saga_fastly import _stored
from pulumi_saga_fastly._api import Fastly
from pulumi_saga_fastly._args import (
    ServiceVclArgs,
    ServiceVclBackendArgs,
    ServiceVclConditionArgs,
    ServiceVclDomainArgs,
    ServiceVclDynamicsnippetArgs,
    ServiceVclHeaderArgs,
    ServiceVclHealthcheckArgs,
    ServiceVclLoggingS3Args,
    ServiceVclSmokeTestArgs,
    ServiceVclSnippetArgs,
)
from pulumi_saga_fastly._log_args import (
    ServiceVclLoggingBigqueryArgs,
    ServiceVclLoggingBlobstorageArgs,
    ServiceVclLoggingCloudfileArgs,
    ServiceVclLoggingDatadogArgs,
    ServiceVclLoggingDigitaloceanArgs,
    ServiceVclLoggingElasticsearchArgs,
    ServiceVclLoggingFtpArgs,
    ServiceVclLoggingGcArgs,
    ServiceVclLoggingGooglepubsubArgs,
    ServiceVclLoggingGrafanacloudlogArgs,
    ServiceVclLoggingHerokusArgs,
    ServiceVclLoggingHoneycombArgs,
    ServiceVclLoggingHttpArgs,
    ServiceVclLoggingKafkaArgs,
    ServiceVclLoggingKineseArgs,
    ServiceVclLoggingLogentryArgs,
    ServiceVclLoggingLogglyArgs,
    ServiceVclLoggingLogshuttleArgs,
    ServiceVclLoggingNewrelicArgs,
    ServiceVclLoggingNewrelicotlpArgs,
    ServiceVclLoggingOpenstackArgs,
    ServiceVclLoggingPapertrailArgs,
    ServiceVclLoggingScalyrArgs,
    ServiceVclLoggingSftpArgs,
    ServiceVclLoggingSplunkArgs,
    ServiceVclLoggingSumologicArgs,
    ServiceVclLoggingSyslogArgs,
)
from pulumi_saga_fastly._product_args import (
    ServiceVclImageOptimizerDefaultSettingsArgs,
    ServiceVclProductEnablementArgs,
    ServiceVclProductEnablementBotManagementArgs,
    ServiceVclProductEnablementDdosProtectionArgs,
    ServiceVclProductEnablementNgwafArgs,
)
from pulumi_saga_fastly._rule_args import (
    ServiceVclAclArgs,
    ServiceVclAclEntryArgs,
    ServiceVclCacheSettingArgs,
    ServiceVclDictionaryArgs,
    ServiceVclDirectorArgs,
    ServiceVclGzipArgs,
    ServiceVclRateLimiterArgs,
    ServiceVclRateLimiterResponseArgs,
    ServiceVclRequestSettingArgs,
    ServiceVclResponseObjectArgs,
    ServiceVclVclArgs,
)
from pulumi_saga_fastly._service_vcl import ServiceVcl

# A block may also be given as a dict. The provider checks its keys.
ServiceVclAclArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclAclArgs`, as a dict."""
ServiceVclAclEntryArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclAclEntryArgs`, as a dict."""
ServiceVclBackendArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclBackendArgs`, as a dict."""
ServiceVclCacheSettingArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclCacheSettingArgs`, as a dict."""
ServiceVclConditionArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclConditionArgs`, as a dict."""
ServiceVclDictionaryArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclDictionaryArgs`, as a dict."""
ServiceVclDirectorArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclDirectorArgs`, as a dict."""
ServiceVclDomainArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclDomainArgs`, as a dict."""
ServiceVclDynamicsnippetArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclDynamicsnippetArgs`, as a dict."""
ServiceVclGzipArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclGzipArgs`, as a dict."""
ServiceVclHeaderArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclHeaderArgs`, as a dict."""
ServiceVclHealthcheckArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclHealthcheckArgs`, as a dict."""
ServiceVclImageOptimizerDefaultSettingsArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclImageOptimizerDefaultSettingsArgs`, as a dict."""
ServiceVclLoggingBigqueryArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingBigqueryArgs`, as a dict."""
ServiceVclLoggingBlobstorageArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingBlobstorageArgs`, as a dict."""
ServiceVclLoggingCloudfileArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingCloudfileArgs`, as a dict."""
ServiceVclLoggingDatadogArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingDatadogArgs`, as a dict."""
ServiceVclLoggingDigitaloceanArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingDigitaloceanArgs`, as a dict."""
ServiceVclLoggingElasticsearchArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingElasticsearchArgs`, as a dict."""
ServiceVclLoggingFtpArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingFtpArgs`, as a dict."""
ServiceVclLoggingGcArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingGcArgs`, as a dict."""
ServiceVclLoggingGooglepubsubArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingGooglepubsubArgs`, as a dict."""
ServiceVclLoggingGrafanacloudlogArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingGrafanacloudlogArgs`, as a dict."""
ServiceVclLoggingHerokusArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingHerokusArgs`, as a dict."""
ServiceVclLoggingHoneycombArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingHoneycombArgs`, as a dict."""
ServiceVclLoggingHttpArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingHttpArgs`, as a dict."""
ServiceVclLoggingKafkaArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingKafkaArgs`, as a dict."""
ServiceVclLoggingKineseArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingKineseArgs`, as a dict."""
ServiceVclLoggingLogentryArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingLogentryArgs`, as a dict."""
ServiceVclLoggingLogglyArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingLogglyArgs`, as a dict."""
ServiceVclLoggingLogshuttleArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingLogshuttleArgs`, as a dict."""
ServiceVclLoggingNewrelicArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingNewrelicArgs`, as a dict."""
ServiceVclLoggingNewrelicotlpArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingNewrelicotlpArgs`, as a dict."""
ServiceVclLoggingOpenstackArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingOpenstackArgs`, as a dict."""
ServiceVclLoggingPapertrailArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingPapertrailArgs`, as a dict."""
ServiceVclLoggingS3ArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingS3Args`, as a dict."""
ServiceVclLoggingScalyrArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingScalyrArgs`, as a dict."""
ServiceVclLoggingSftpArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingSftpArgs`, as a dict."""
ServiceVclLoggingSplunkArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingSplunkArgs`, as a dict."""
ServiceVclLoggingSumologicArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingSumologicArgs`, as a dict."""
ServiceVclLoggingSyslogArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclLoggingSyslogArgs`, as a dict."""
ServiceVclProductEnablementArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclProductEnablementArgs`, as a dict."""
ServiceVclProductEnablementBotManagementArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclProductEnablementBotManagementArgs`, as a dict."""
ServiceVclProductEnablementDdosProtectionArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclProductEnablementDdosProtectionArgs`, as a dict."""
ServiceVclProductEnablementNgwafArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclProductEnablementNgwafArgs`, as a dict."""
ServiceVclRateLimiterArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclRateLimiterArgs`, as a dict."""
ServiceVclRateLimiterResponseArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclRateLimiterResponseArgs`, as a dict."""
ServiceVclRequestSettingArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclRequestSettingArgs`, as a dict."""
ServiceVclResponseObjectArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclResponseObjectArgs`, as a dict."""
ServiceVclSmokeTestArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclSmokeTestArgs`, as a dict."""
ServiceVclSnippetArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclSnippetArgs`, as a dict."""
ServiceVclVclArgsDict = dict[str, typing.Any]
"""The fields of `ServiceVclVclArgs`, as a dict."""

__all__ = [
    "Fastly",
    "ServiceVcl",
    "ServiceVclAclArgs",
    "ServiceVclAclArgsDict",
    "ServiceVclAclEntryArgs",
    "ServiceVclAclEntryArgsDict",
    "ServiceVclArgs",
    "ServiceVclBackendArgs",
    "ServiceVclBackendArgsDict",
    "ServiceVclCacheSettingArgs",
    "ServiceVclCacheSettingArgsDict",
    "ServiceVclConditionArgs",
    "ServiceVclConditionArgsDict",
    "ServiceVclDictionaryArgs",
    "ServiceVclDictionaryArgsDict",
    "ServiceVclDirectorArgs",
    "ServiceVclDirectorArgsDict",
    "ServiceVclDomainArgs",
    "ServiceVclDomainArgsDict",
    "ServiceVclDynamicsnippetArgs",
    "ServiceVclDynamicsnippetArgsDict",
    "ServiceVclGzipArgs",
    "ServiceVclGzipArgsDict",
    "ServiceVclHeaderArgs",
    "ServiceVclHeaderArgsDict",
    "ServiceVclHealthcheckArgs",
    "ServiceVclHealthcheckArgsDict",
    "ServiceVclImageOptimizerDefaultSettingsArgs",
    "ServiceVclImageOptimizerDefaultSettingsArgsDict",
    "ServiceVclLoggingBigqueryArgs",
    "ServiceVclLoggingBigqueryArgsDict",
    "ServiceVclLoggingBlobstorageArgs",
    "ServiceVclLoggingBlobstorageArgsDict",
    "ServiceVclLoggingCloudfileArgs",
    "ServiceVclLoggingCloudfileArgsDict",
    "ServiceVclLoggingDatadogArgs",
    "ServiceVclLoggingDatadogArgsDict",
    "ServiceVclLoggingDigitaloceanArgs",
    "ServiceVclLoggingDigitaloceanArgsDict",
    "ServiceVclLoggingElasticsearchArgs",
    "ServiceVclLoggingElasticsearchArgsDict",
    "ServiceVclLoggingFtpArgs",
    "ServiceVclLoggingFtpArgsDict",
    "ServiceVclLoggingGcArgs",
    "ServiceVclLoggingGcArgsDict",
    "ServiceVclLoggingGooglepubsubArgs",
    "ServiceVclLoggingGooglepubsubArgsDict",
    "ServiceVclLoggingGrafanacloudlogArgs",
    "ServiceVclLoggingGrafanacloudlogArgsDict",
    "ServiceVclLoggingHerokusArgs",
    "ServiceVclLoggingHerokusArgsDict",
    "ServiceVclLoggingHoneycombArgs",
    "ServiceVclLoggingHoneycombArgsDict",
    "ServiceVclLoggingHttpArgs",
    "ServiceVclLoggingHttpArgsDict",
    "ServiceVclLoggingKafkaArgs",
    "ServiceVclLoggingKafkaArgsDict",
    "ServiceVclLoggingKineseArgs",
    "ServiceVclLoggingKineseArgsDict",
    "ServiceVclLoggingLogentryArgs",
    "ServiceVclLoggingLogentryArgsDict",
    "ServiceVclLoggingLogglyArgs",
    "ServiceVclLoggingLogglyArgsDict",
    "ServiceVclLoggingLogshuttleArgs",
    "ServiceVclLoggingLogshuttleArgsDict",
    "ServiceVclLoggingNewrelicArgs",
    "ServiceVclLoggingNewrelicArgsDict",
    "ServiceVclLoggingNewrelicotlpArgs",
    "ServiceVclLoggingNewrelicotlpArgsDict",
    "ServiceVclLoggingOpenstackArgs",
    "ServiceVclLoggingOpenstackArgsDict",
    "ServiceVclLoggingPapertrailArgs",
    "ServiceVclLoggingPapertrailArgsDict",
    "ServiceVclLoggingS3Args",
    "ServiceVclLoggingS3ArgsDict",
    "ServiceVclLoggingScalyrArgs",
    "ServiceVclLoggingScalyrArgsDict",
    "ServiceVclLoggingSftpArgs",
    "ServiceVclLoggingSftpArgsDict",
    "ServiceVclLoggingSplunkArgs",
    "ServiceVclLoggingSplunkArgsDict",
    "ServiceVclLoggingSumologicArgs",
    "ServiceVclLoggingSumologicArgsDict",
    "ServiceVclLoggingSyslogArgs",
    "ServiceVclLoggingSyslogArgsDict",
    "ServiceVclProductEnablementArgs",
    "ServiceVclProductEnablementArgsDict",
    "ServiceVclProductEnablementBotManagementArgs",
    "ServiceVclProductEnablementBotManagementArgsDict",
    "ServiceVclProductEnablementDdosProtectionArgs",
    "ServiceVclProductEnablementDdosProtectionArgsDict",
    "ServiceVclProductEnablementNgwafArgs",
    "ServiceVclProductEnablementNgwafArgsDict",
    "ServiceVclRateLimiterArgs",
    "ServiceVclRateLimiterArgsDict",
    "ServiceVclRateLimiterResponseArgs",
    "ServiceVclRateLimiterResponseArgsDict",
    "ServiceVclRequestSettingArgs",
    "ServiceVclRequestSettingArgsDict",
    "ServiceVclResponseObjectArgs",
    "ServiceVclResponseObjectArgsDict",
    "ServiceVclSmokeTestArgs",
    "ServiceVclSmokeTestArgsDict",
    "ServiceVclSnippetArgs",
    "ServiceVclSnippetArgsDict",
    "ServiceVclVclArgs",
    "ServiceVclVclArgsDict",
]

if not typing.TYPE_CHECKING:  # a type checker would take any name for one of ours
    __getattr__ = _stored.step_named
