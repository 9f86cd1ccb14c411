"""Messages that are known to point at the program, the state or the environment. `diagnosis` looks them up.

The first rule that matches wins, so exact error codes come before HTTP statuses, those before the general kinds of
`wording`, and those before exception types. A message that could mean several things has no rule, or one that says
`unknown` and where to look next.
"""

from typing import NamedTuple

from pulumi_saga import _causes
from pulumi_saga._causes import Cause, Place
from pulumi_saga._service import wording
from pulumi_saga._service.wording import status


class Rule(NamedTuple):
    cause: Place
    meaning: str
    signs: tuple[str, ...]
    """Regular expressions, any of which is enough. A lone word keeps its case, so that a name is no sign."""
    next: str
    only_existing: bool = False
    """It holds only for the update, refresh or removal of something that the state already lists."""
    next_if_importable: str | None = None
    own_signs: tuple[str, ...] = ()
    """Words of this project's own errors. Only `explain` looks for them, since Pulumi's events hold only text."""


def _ours(cause: Cause, *own_signs: str, signs: tuple[str, ...] = (), only_existing: bool = False) -> Rule:
    return Rule(cause.place, cause.meaning, signs, cause.remedy, only_existing, own_signs=own_signs)


def _answered(code: str) -> tuple[str, ...]:
    """An HTTP status as the shipped providers word it."""
    return (rf"\banswered {code}\b",)


_NO_BUCKET_OR_QUEUE = r"The (?:bucket|queue) \S+ does not exist"
_ERROR_CODE_NOT_FOUND = r"\bInvalid\w{1,40}\.NotFound\b"
VERBOSE_LOG = "`pulumi up --logtostderr --logflow -v=9 2> pulumi.log`"

# fmt: off
RULES = (
    # The engine.
    Rule("state", "Another update holds the stack's lock",
         (r"the stack is currently locked", r"[Aa]nother update is currently in progress"),
         "Wait for that update. If its run was killed, run `pulumi-saga recover`. `pulumi cancel` releases the lock "
         "without checking."),
    Rule("state", "An earlier run was interrupted, and Pulumi does not know how it ended",
         (r"interrupted while (?:creating|updating|deleting|reading|importing)", r"with \d+ pending operations"),
         "For a composite, run `pulumi-saga recover`. For any other resource, check whether the object exists, then "
         "run `pulumi refresh`, which asks about each pending create."),
    Rule("state", "The state contradicts itself",
         (r"snapshot integrity (?:failure|error)",
          r"refers to (?:a )?(?:missing|unknown) (?:resource|parent|provider)"),
         "Keep a copy with `pulumi stack export --file backup.json`, then run `pulumi state repair`."),
    Rule("state", "The resource is protected",
         (r"marked for protection", r"because it is protected"),
         "If it should really go, run `pulumi state unprotect <urn>`. If not, put it back in the program as it was."),
    Rule("state", "The update is not the one that the saved plan describes",
         (r"violates plan", r"not allowed by the plan", r"expected resource operations for"),
         "Save a new plan with `pulumi preview --save-plan`, and review it."),
    Rule("program", "Two resources have the same type and name",
         (r"Duplicate resource (?:URN|alias)",),
         "Give one of them another name, then run `pulumi preview`."),
    Rule("program", "The program does not describe the object it imports",
         (r"inputs to import do not match the existing resource",),
         "Run `pulumi preview --diff` and make the arguments match."),
    Rule("program", "The object to read or import does not exist",
         (r"resource '[^'\n]*' does not exist", r"provider does not support importing resources",
          r"\bimporting \S{1,500}: [^\n]{0,200}(?:not found|does not exist|non-existent)"),
         "Correct its id, or the provider's account and region, then run `pulumi preview`."),
    Rule("program", "The targets leave out a resource that is needed",
         (r"not specified in --target list", r"Target '.{0,999}' could not be found in the stack"),
         "Correct `--target`, or add `--target-dependents`."),
    _ours(_causes.MISSING_CONFIG, r"No AWS region is set",
          signs=(r"(?i:missing required configuration (?:variable|key))", r"is missing configuration values?",
                 r"\bConfig(?:Missing|Type)(?:Error|Exception)\b", r"required configuration keys",
                 r"Configuration '[^'\n]+' value .{0,200} is not a valid", r"missing region information",
                 r"\bNoRegionError\b")),
    Rule("program", "A YAML file or the project's settings cannot be read",
         (r"\byaml: (?:line \d+|unmarshal errors)", r"could not load current project", r"validating stack config"),
         "Correct Pulumi.yaml, the stack's config or the file that it names, then run `pulumi preview`."),
    Rule("environment", "Pulumi does not find the project or the stack from here",
         (r"no Pulumi(?:\.yaml)? project", r"no stack (?:named \S+ found|selected)", r"pass the fully qualified name"),
         "Check the working directory, `pulumi whoami --verbose` and `pulumi stack ls`."),
    Rule("environment", "Pulumi is not logged in to its backend",
         (r"PULUMI_ACCESS_TOKEN must be set", r"requires logging in"),
         "Set PULUMI_ACCESS_TOKEN or PULUMI_BACKEND_URL, or run `pulumi login`."),
    Rule("environment", "The stack's secrets cannot be decrypted",
         (r"incorrect passphrase", r"passphrase must be set", r"(?:constructing|getting) secrets manager",
          r"(?:decrypting|to decrypt) (?:secret|config|encrypted)"),
         "Set PULUMI_CONFIG_PASSPHRASE, or get access to the stack's key. `pulumi config --show-secrets` tests it."),
    Rule("program", "Default providers are disabled, and a composite or a dynamic resource has no explicit one",
         (r"[Dd]efault provider for 'pulumi-python' (?:is )?disabled",),
         'Make `py = pulumi.ProviderResource("pulumi-python", "py")`, and pass `providers=[py]` in the options of '
         "the resource or of its parent component."),
    Rule("program", "Default providers are disabled, and the resource has no explicit one",
         (r"[Dd]efault provider for '[^'\n]+' (?:is )?disabled",),
         "Pass a provider of that package in its options, or take the package off `pulumi:disable-default-providers`."),
    # The launcher of dynamic providers quotes an absolute path, where the language host quotes the option itself.
    Rule("environment", "The provider of dynamic resources cannot start, as when it misses the virtual environment",
         (r"'virtualenv' option in Pulumi\.yaml is set to \"/",
          r"could not read plugin \[[^\]\n]{0,999}pulumi-resource-pulumi-python"),
         "If Pulumi.yaml has `main:`, a relative `virtualenv` is looked for in that folder: give it as an absolute "
         "path, with uv too. Otherwise run `pulumi install`."),
    Rule("environment", "A plugin is missing or cannot start",
         (r"no (?:resource|language|analyzer) plugin .{0,200}found", r"[Cc]ould not automatically download and install",
          r"(?:failed to|could not|error) (?:download|install|load|read|fetch)(?:ing)? (?:\w{1,20} )?plugin\b",
          r"(?:error loading|failed to install) package", r"venv/bin/python[\d.]{0,5}: no such file"),
         "Run `pulumi install`."),

    # Composites. Their messages carry the exact remedy.
    _ours(_causes.UNSAVED_WORK,
          r"An earlier create of this resource finished", r"An interrupted run left objects behind"),
    _ours(_causes.ANOTHER_RUN,
          r"Another run (?:is working on|has just worked on) this resource", r"another run has taken this resource"),
    _ours(_causes.CANCELLED, r"\bCancelError\b"),
    _ours(_causes.PULUMI_CALL, r"Pulumi functions and resources cannot run in a step"),
    _ours(_causes.BAD_JOURNAL, r"\bJournalError\b"),
    _ours(_causes.BAD_LEDGER, r"\bStateError\b"),
    _ours(_causes.CONFLICT, r"\bClashError\b", r"was not made by this resource"),

    # The providers that come with pulumi-saga.
    _ours(_causes.CHANGED_OUTSIDE,
          r"(?:has been deleted|was removed outside Pulumi|was deleted[\w ,]{0,200}|is gone)\. Run `pulumi refresh`",
          r"Someone else has changed or deleted"),
    _ours(_causes.OTHER_ACCOUNT,
          r"API token is limited to \w+ services", r"cannot be read: the API token",
          r"The credentials are for account", r"AWS settings now lead to account"),
    _ours(_causes.DELETE_NOT_ALLOWED, r"Set force_destroy=True"),
    _ours(_causes.ARGUMENT_NEEDED,
          r"pass versionless_domains instead", r"Give on_update, set repeatable", r"Choose another prefix or suffix",
          r"\. (?:Check|Set) (?:unwrap|id_field|shown_once|on_read|on_delete)\b", r"(?:Set|with) search\.items",
          r"Check the paging options of search"),
    _ours(_causes.NAME_HELD_BY_DELETED_SECRET, r"keeps its name until its recovery window ends"),
    _ours(_causes.GITHUB_NOT_FOUND, r"GitHub answered 404"),
    _ours(_causes.PATH_NOT_FOUND, r"(?<=\S) answered 404(?=: )"),
    _ours(_causes.SMOKE_TEST_FAILED, r"The smoke test failed"),

    # The language hosts.
    Rule("environment", "A package is not installed where the program runs",
         (r"\bModuleNotFoundError\b", r"\bNo module named\b", r"Pulumi SDK has not been installed",
          r"Cannot find (?:module|package) '(?:[^./]|[^'\n]{0,500}node_modules)",
          r"missing go\.sum entry", r"no required module provides package", r"\berror NU1101\b",
          r"'virtualenv' option in Pulumi\.yaml is set to"),
         "Run `pulumi install`. If the name is misspelt or not among the project's dependencies, fix that first."),
    Rule("environment", "A tool is missing or not running",
         (r"executable file not found in", r": command not found",
          r"(?i:(?:cannot|to) connect to \w{1,5} docker daemon(?! socket))",
          r"is not recognized as an internal or external command", r"\bexit (?:status|code):? 127\b",
          r"(?i:(?:could not|couldn't|unable to|failed to) (?:find|locate) [^\n]{0,60}(?:executable|binary|PATH\b))",
          r"specified command or file was not found", r"\bspawn \S{1,200} ENOENT", r"exec format error"),
         "Install or start it. `pulumi about` shows what Pulumi finds."),
    Rule("environment", "The machine ran out of disk or memory",
         (r"(?i:no space left on device)", r"heap out of memory", r"\bMemoryError\b", r"(?i:too many open files)"),
         "Free some, or lower `--parallel`, then run `pulumi up`."),
    Rule("program", "The program does not compile",
         (r"\b(?:Syntax|Indentation|Tab)Error\b", r"\berror (?:TS|CS)\d{4}\b", r"Unable to compile TypeScript",
          r"\.go:\d+:\d+: ", r"Cannot find module '\.", r"error in compiling", r"failed to execute program cmd",
          r"COMPILATION ERROR|Compilation failed|dotnet build[^\n]{0,80}exited", r"\bERR_REQUIRE_ESM\b"),
         "Fix the line it names, then run `pulumi preview`."),
    Rule("environment", "The program's virtual environment or packages could not be set up",
         (r"(?:preparing|creating) virtual environment", r"virtual environment was not created",
          r"failed to discover (?:plugin|package) requirements", r"installing dependencies(?: failed|:)",
          r"\b(?:npm|yarn|pnpm|pip|poetry|uv) (?:install|sync)\W{0,2} failed"),
         "Run `pulumi install`, and check the `runtime` options in Pulumi.yaml. `pulumi about` shows what is used."),

    # Credentials and permissions. Clouds answer 400 or 403 to many things, so their codes come before statuses.
    Rule("environment", "The cloud has no capacity for this size in this place", wording.NO_CAPACITY,
         "Try again later, or choose another zone, region or size."),
    _ours(_causes.RATE_LIMITED, r"rate limit allows only", *_answered("429"),
          signs=(r"\b\w{0,40}(?:Quota|Limit)Exceeded(?:Exception)?\b", r"\bThrottling(?:Exception)?\b",
                 r"\bTooMany[A-Z]\w+", r"\bRESOURCE_EXHAUSTED\b", r"(?i:quota (?:'\w+' )?exceeded|exceeded quota)",
                 r"(?i:exceeding approved .{0,80}quota|without additional quota)",
                 r"(?i:rate limit exceeded|secondary rate limit)", status("429", "Too Many Requests"),
                 *wording.OVER_LIMIT)),
    Rule("environment", "The cloud API is not enabled for this account",
         (r"\bSERVICE_DISABLED\b", r"has not been used in project", r"requires a quota project",
          r"\b(?:MissingSubscriptionRegistration|OptInRequired|BILLING_DISABLED|accessNotConfigured)\b",
          r"(?i:subscription is not registered|billing (?:\w{1,20} ){0,4}(?:disabled|not enabled|be enabled))"),
         "Enable it (`gcloud services enable`, `az provider register`), then run `pulumi up`."),
    Rule("environment", "The AWS credentials are missing, wrong or expired",
         (r"(?i:no valid credential sources)", r"unable to validate AWS", r"Unable to locate credentials",
          r"\b(?:ExpiredToken(?:Exception)?|InvalidClientTokenId|InvalidAccessKeyId|SignatureDoesNotMatch)\b",
          r"\b(?:UnrecognizedClientException|AuthFailure|ProfileNotFound|NoCredentialProviders)\b",
          r"[Ff]ailed to refresh cached (?:SSO )?credentials", r"\bSSOProviderInvalidToken\b",
          r"failed to get shared config profile"),
         "Sign in again, check with `aws sts get-caller-identity`, then run `pulumi up`."),
    Rule("environment", "The Azure credentials are missing, wrong or expired",
         (r"\bAADSTS\d+", r"\b(?:Expired|Invalid)AuthenticationToken\w*", r"[`'\"]az login\b",
          r"building (?:the )?AzureRM Client|\b(?:DefaultAzure|AzureCLI|ManagedIdentity)Credential\b"),
         "Run `az login`, check with `az account show`, then run `pulumi up`."),
    Rule("environment", "The Google Cloud credentials are missing, wrong or expired",
         (r"could not find default credentials", r"oauth2: .{0,80}(?:invalid_grant|cannot fetch token)",
          r"failed to load application credentials", r"gcloud auth (?:application-default )?login"),
         "Run `gcloud auth application-default login`, then `pulumi up`."),
    Rule("environment", "The credentials were rejected",
         (status("401", "Unauthorized|Client Error|API error|Bad credentials"), r"Invalid credentials configured",
          r"\binvalid_client\b",
          r"\b(?:UNAUTHENTICATED|AuthenticationFailed)\b", r"password authentication failed",
          r"the server has asked for the client to provide credentials"),
         "Renew the token or password that this provider uses, then run `pulumi up`.", own_signs=_answered("401")),

    # What the remote holds, against what the state says.
    Rule("program", "The name is taken by someone else",
         (r"\b(?:BucketAlreadyExists|StorageAccountAlreadyTaken)\b", r"(?i:already taken by another)"),
         "Choose another name, then run `pulumi up`."),
    Rule("state", "Helm holds an operation on the release as pending",
         (r"another operation \(install/upgrade/rollback\) is in progress",),
         "If nothing else is deploying it, find the pending revision with `helm history`, and `helm rollback` to the "
         "one before. Then run `pulumi refresh`."),
    Rule("state", "The object exists, but not in the state",
         (r"(?i:already exists)", r"\b\w{0,40}[aA]lreadyExists\w*", r"\bALREADY_EXISTS\b",
          r"\bBucketAlreadyOwnedByYou\b", r"\bInvalid\w+\.Duplicate\b", r"cannot re-?use a name that is still in use",
          *wording.EXISTS),
         "Remove it, choose another name or, where the resource offers that, adopt it.",
         next_if_importable="If it should belong to this stack, `pulumi import` it. If not, remove it or choose "
                            "another name."),
    Rule("state", "Another tool manages the same fields",
         (r"Apply failed with \d+ conflicts?",),
         "Leave those fields to it with `ignore_changes`, or take them with the `pulumi.com/patchForce` annotation."),
    Rule("program", "That field cannot change in place",
         (r"(?:field|spec) is immutable", r"Forbidden: updates to", r"\bPropertyChangeNotAllowed\b",
          r"(?i:cannot be (?:changed|modified|updated) (?:after|once))"),
         "Undo the change, or replace the resource with `pulumi up --replace <urn>`."),
    Rule("environment", "The credentials lack a permission",
         (r"\bAccessDenied(?:Exception)?\b", r"\bUnauthorizedOperation\b", r"is not authorized to perform",
          r"\bAuthorization(?:Failed|PermissionMismatch|Error)\b", r"\bPERMISSION_DENIED\b", r"\bPermissionError\b",
          r"is forbidden: User", r"Resource not accessible by", r"permission denied (?:for|to)",
          status("403", "Forbidden|Client Error"), *wording.NO_PERMISSION),
         "Grant it, or use credentials that have it, then run `pulumi up`.", own_signs=_answered("403")),
    Rule("state", "The remote protects the object from deletion",
         (r"(?i:(?:deletion|termination)[ _]?protection (?:is |set to )?(?:enabled|true))", r"\bScopeLocked\b",
          r"(?i:(?:disable|without setting) (?:deletion|termination)[ _]?protection)"),
         "If it should really go, turn its protection off and run `pulumi up` first."),
    Rule("state", "Something still uses the object",
         (r"\b(?:DependencyViolation|BucketNotEmpty|DeleteConflict|InUseSubnetCannotBeDeleted)\b",
          *wording.IN_USE),
         "Remove what uses it and run the command again, or keep the object with `pulumi state delete <urn>`."),
    Rule("state", "The object changed while this run was changing it", wording.CHANGED_MEANWHILE,
         "Run `pulumi refresh`, then `pulumi up`. If several resources write to it, order them with `depends_on`."),
    Rule("state", "The object is busy with another operation", wording.BUSY,
         "Wait until that ends, then run `pulumi up`. If this stack started it, order the two with `depends_on`."),
    Rule("unknown", "The address leads to a web page, not to the API", (r"\b404\b[^\n]{0,40}<!DOCTYPE html",),
         "Check the project, region and ids that go into the address. One of them may be empty."),
    _ours(_causes.OBJECT_GONE, *_answered("404"), _NO_BUCKET_OR_QUEUE, only_existing=True,
          signs=(*wording.NOT_FOUND, r"\bInvalidPermission\.NotFound\b",
                 rf"\b(?:deleting|refreshing) [^\n]{{0,500}}{_ERROR_CODE_NOT_FOUND}")),
    _ours(_causes.NAMES_NOTHING, _NO_BUCKET_OR_QUEUE,
          signs=(r"\b(?:ResourceGroup|ParentResource)NotFound\b", r'namespaces "[^"\s]{1,100}" not found',
                 rf"\b[Cc]reating [^\n]{{0,500}}(?:{_ERROR_CODE_NOT_FOUND}|\bNoSuch[A-Z]|does not exist)",
                 r"(?i:no matching [\w ]{1,40} found|query returned no results)", r"\bmanifest unknown\b",
                 r'\bchart "[^\n]{1,200} not found', r"failed to load chart")),

    # The network and the service.
    Rule("unknown", "A plugin stopped without saying why",
         (r"transport is closing", r"error reading from server: EOF", r"the client connection is closing",
          r"(?:plugin |pulumi-resource-).{0,200}exited prematurely",
          r"code = Unavailable desc = connection error",
          r"provider panic", r"Pulumi CLI encountered a (?:fatal|code) error"),
         f"Its last words are in the verbose log: {VERBOSE_LOG}."),
    Rule("environment", "The server's certificate is not trusted",
         (r"\bCERTIFICATE_VERIFY_FAILED\b", r"x509: certificate", r"self.signed certificate in"),
         "Trust the right authority (SSL_CERT_FILE), or check the proxy, then run `pulumi up`."),
    Rule("environment", "The server could not be reached",
         (r"(?i:connection refused|connection reset by peer|network is unreachable|no route to host)",
          r"no such host", r"Name or service not known", r"Temporary failure in name resolution",
          r"nodename nor servname", r"i/o timeout", r"TLS handshake timeout", r"cluster is unreachable",
          r"\bE(?:CONNREFUSED|CONNRESET|NOTFOUND)\b", r"TypeError: fetch failed", r"TimeoutError: .{0,40}timed out",
          r"\b(?:ConnectError|(?:Connect|Read)Timeout(?:Error)?|EndpointConnectionError|ProxyError)\b",
          r"\b(?:ETIMEDOUT|EAI_AGAIN)\b", *wording.UNREACHABLE),
         "Check the address, the network and any proxy, then run `pulumi up`."),
    Rule("environment", "The service is unavailable",
         (status("50[234]", "Bad Gateway|Service Unavailable|Gateway Time-?out|Server Error"),
          r"\bServiceUnavailable(?:Exception)?\b", r"\[500\] Internal Server Error",
          r"(?i:(?:currently|temporarily) (?:unavailable|unable to handle))"),
         "Check the service's status page, then run `pulumi up` again.", own_signs=_answered("50[234]")),
    _ours(_causes.OUTCOME_UNKNOWN, r"\bDoubtError\b"),

    # The arguments.
    _ours(_causes.BAD_PROGRAM, r"\bProgramError\b"),
    Rule("environment", "The credentials are missing, wrong or expired", wording.BAD_CREDENTIALS,
         "Set or renew the credentials that this provider reads from its config or environment, then run `pulumi up`."),
    Rule("program", "The provider's settings are not valid",
         (r"(?:validate|invalid|in the) provider configuration", r"\bproject: required field is not set"),
         "Correct the provider's config or arguments, then run `pulumi preview`."),
    Rule("program", "The arguments are not valid",
         (r"has a problem: ", r"\bValidation(?:Error|Exception)\b", r"\bParamValidationError\b",
          r"\bINVALID_ARGUMENT\b", r"\bInvalidParameter\w*", r"\bMalformedPolicy\w*", r"\bInvalidBucketName\b",
          r"is invalid: \S+: ", r"\bReservedName\b"),
         "Correct the arguments, then run `pulumi preview`."),
    Rule("program", "The API refused the request as invalid",
         wording.BAD_REQUEST,
         "Correct the argument that the message names, then run `pulumi up`.", own_signs=_answered("(?:400|422)")),
    Rule("program", "The API does not take that method at that path",
         (status("405", "Method Not Allowed"),),
         "Correct the method or the path, as with a RestObject's on_update, then run `pulumi up`.",
         own_signs=_answered("405")),
    Rule("program", "The YAML program has a mistake",
         (r"\bon (?:Pulumi|Main)\.yaml line \d+", r"error resolving type of resource", r"is not assignable from",
          r"Cannot assign (?:type )?'", r"failed to evaluate template"),
         "Fix the line of YAML that it names, then run `pulumi preview`."),
    Rule("program", "A function of the program cannot be serialized",
         (r"Error serializing (?:'|function|property)", r"\bPicklingError\b|cannot pickle"),
         "Move what it captures inside the function, then run `pulumi preview`."),
    Rule("program", "A required argument is missing", wording.MISSING_ARGUMENT,
         "Give the argument that the message names, then run `pulumi preview`."),
    Rule("program", "An argument or a name is not valid", wording.BAD_ARGUMENT,
         "Correct it, then run `pulumi preview`. A name that Pulumi makes up is 7 or 8 characters longer than yours."),
    Rule("program", "A file that is named is not there",
         (r"failed to compute (?:asset|archive) hash", r"\bENOENT: no such file",
          r"\b(?:open|stat) \S{1,500}: (?:no such file|The system cannot find)"),
         "Correct the path, or build the file first, then run `pulumi up`."),
    Rule("state", "The object seems to be gone", wording.IS_GONE,
         "Run `pulumi refresh`, then `pulumi up`. If it is an argument that names nothing, correct that instead.",
         only_existing=True),

    # Messages too thin to act on.
    Rule("unknown", "The workload did not become ready, and the reason is in the cluster",
         (r"failed to fully initialize or become live", r"timed out waiting to be Ready", r"\bCrashLoopBackOff\b",
          r"failed to initialize completely"),
         "Read its events and logs: `kubectl describe` and `kubectl logs --previous`."),
    _ours(_causes.OUT_OF_TIME, r"\bDeadlineError\b",
          signs=(r"timeout while waiting for state", r"\bResourceNotReady\b", r"Waiter \w+ failed",
                 r"did not stabilize", r"\bROLLBACK_COMPLETE\b")),
    Rule("unknown", "Something that the request names does not exist, or these credentials cannot see it",
         wording.NOT_FOUND,
         "Check the names and ids in the arguments. `pulumi refresh --preview-only` shows whether one was deleted.",
         own_signs=_answered("404")),
    Rule("unknown", "A command failed, and the reason is in its own output",
         (r"exit status \d+", r"returned non-zero exit status", r"did not complete successfully: exit code"),
         "Read what it printed above the error, or run it by hand."),

    # Bugs. These come last: a failed call is often followed by an error in the code that handles it.
    Rule("environment", "An environment variable seems to be unset",
         (r"KeyError: '[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+'",),
         "Set it, then run `pulumi up`."),
    Rule("program", "The code has a bug",
         (r"\b(?:Attribute|Index|Key|Name|NotImplemented|Recursion|Type|UnboundLocal|ZeroDivision|Reference)Error\b",
          r"ImportError: cannot import name", r"\bNull(?:Reference|Pointer)Exception\b",
          r"object has no attribute", r"(?m:^main\.main(?:\.func\d+)?\()"),
         "Fix the line that the traceback ends on, then run `pulumi up`."),
    Rule("unknown", "A call that the program makes failed",
         (r"(?:[Ii]nvoke|invocation) of \S+ (?:failed|returned an error)", r"\b(?:FileNotFound|OS|Timeout|URL)Error\b",
          r"\b(?:HTTP\w*|Client|Connection)Error\b"),
         "Check that what the traceback's last line looks up or opens exists, and can be reached from here."),
    Rule("program", "The program raised an exception",
         (r"failed with an unhandled exception", r"\bUnhandled exception[:.] ", r"\bprogram failed: "),
         "Fix the line that the traceback ends on, then run `pulumi preview`."),
    Rule("unknown", "The program stopped, and only its own output can say why",
         (r"[Pp]rogram exited with non-zero exit code: -?\d+",),
         "Read what it printed. Code -1 or 137 means it was killed, often for lack of memory: see the system log."),
)
# fmt: on
