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
ServiceVclAclEntryArgsDict = dict[str, typing.Any]
ServiceVclBackendArgsDict = dict[str, typing.Any]
ServiceVclCacheSettingArgsDict = dict[str, typing.Any]
ServiceVclConditionArgsDict = dict[str, typing.Any]
ServiceVclDictionaryArgsDict = dict[str, typing.Any]
ServiceVclDirectorArgsDict = dict[str, typing.Any]
ServiceVclDomainArgsDict = dict[str, typing.Any]
ServiceVclDynamicsnippetArgsDict = dict[str, typing.Any]
ServiceVclGzipArgsDict = dict[str, typing.Any]
ServiceVclHeaderArgsDict = dict[str, typing.Any]
ServiceVclHealthcheckArgsDict = dict[str, typing.Any]
ServiceVclImageOptimizerDefaultSettingsArgsDict = dict[str, typing.Any]
ServiceVclLoggingBigqueryArgsDict = dict[str, typing.Any]
ServiceVclLoggingBlobstorageArgsDict = dict[str, typing.Any]
ServiceVclLoggingCloudfileArgsDict = dict[str, typing.Any]
ServiceVclLoggingDatadogArgsDict = dict[str, typing.Any]
ServiceVclLoggingDigitaloceanArgsDict = dict[str, typing.Any]
ServiceVclLoggingElasticsearchArgsDict = dict[str, typing.Any]
ServiceVclLoggingFtpArgsDict = dict[str, typing.Any]
ServiceVclLoggingGcArgsDict = dict[str, typing.Any]
ServiceVclLoggingGooglepubsubArgsDict = dict[str, typing.Any]
ServiceVclLoggingGrafanacloudlogArgsDict = dict[str, typing.Any]
ServiceVclLoggingHerokusArgsDict = dict[str, typing.Any]
ServiceVclLoggingHoneycombArgsDict = dict[str, typing.Any]
ServiceVclLoggingHttpArgsDict = dict[str, typing.Any]
ServiceVclLoggingKafkaArgsDict = dict[str, typing.Any]
ServiceVclLoggingKineseArgsDict = dict[str, typing.Any]
ServiceVclLoggingLogentryArgsDict = dict[str, typing.Any]
ServiceVclLoggingLogglyArgsDict = dict[str, typing.Any]
ServiceVclLoggingLogshuttleArgsDict = dict[str, typing.Any]
ServiceVclLoggingNewrelicArgsDict = dict[str, typing.Any]
ServiceVclLoggingNewrelicotlpArgsDict = dict[str, typing.Any]
ServiceVclLoggingOpenstackArgsDict = dict[str, typing.Any]
ServiceVclLoggingPapertrailArgsDict = dict[str, typing.Any]
ServiceVclLoggingS3ArgsDict = dict[str, typing.Any]
ServiceVclLoggingScalyrArgsDict = dict[str, typing.Any]
ServiceVclLoggingSftpArgsDict = dict[str, typing.Any]
ServiceVclLoggingSplunkArgsDict = dict[str, typing.Any]
ServiceVclLoggingSumologicArgsDict = dict[str, typing.Any]
ServiceVclLoggingSyslogArgsDict = dict[str, typing.Any]
ServiceVclProductEnablementArgsDict = dict[str, typing.Any]
ServiceVclProductEnablementBotManagementArgsDict = dict[str, typing.Any]
ServiceVclProductEnablementDdosProtectionArgsDict = dict[str, typing.Any]
ServiceVclProductEnablementNgwafArgsDict = dict[str, typing.Any]
ServiceVclRateLimiterArgsDict = dict[str, typing.Any]
ServiceVclRateLimiterResponseArgsDict = dict[str, typing.Any]
ServiceVclRequestSettingArgsDict = dict[str, typing.Any]
ServiceVclResponseObjectArgsDict = dict[str, typing.Any]
ServiceVclSmokeTestArgsDict = dict[str, typing.Any]
ServiceVclSnippetArgsDict = dict[str, typing.Any]
ServiceVclVclArgsDict = dict[str, typing.Any]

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
