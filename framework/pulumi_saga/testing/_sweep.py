"""Injects every fault at every call, and judges by what the remote holds afterwards."""

import contextlib
import copy
import random
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from pulumi_saga._codec.secrets import one_line
from pulumi_saga._dynamic.composite import Composite
from pulumi_saga._errors import ProgramError, ProtectedError
from pulumi_saga._runner.host import CHANGING_HOOKS
from pulumi_saga._runner.lag import LONGEST_LAG
from pulumi_saga._runner.pruning import NOTHING_IS_PRUNED
from pulumi_saga._service.failure import OperationError
from pulumi_saga.testing import _clock, _edits
from pulumi_saga.testing._faults import BUG, KILL_AFTER, LOST_REPLY, REFUSAL, Fault, HookCall, Injector
from pulumi_saga.testing._findings import Broken, Finding, SweepError, likely_fix
from pulumi_saga.testing._harness import Arguments, Harness, KilledError
from pulumi_saga.testing._stale import StaleReads, exposed_to_lag

MOST_FINDINGS = 5
CASES_PER_LINE = 25  # of progress
_STALE = "stale reads"
_RENEWAL = "renewal"

Snapshot = Counter[str]


def sweep(
    composite: type[Composite[Any]],
    series: Sequence[Arguments],
    snapshot: Callable[[], Mapping[Any, object] | Iterable[object]],
    *,
    config: Mapping[str, str] | None = None,
    reset: Callable[[], object] | None = None,
    pairs: int | None = 100,
    strangers: bool = True,
    only: str | None = None,
) -> int:
    """Check a composite's guarantees under faults. Raises `SweepError`, or returns the number of cases that it ran.

    The resource is created with the first arguments of `series`, updated to each of the others, renewed if a step
    expires, and deleted.
    `snapshot` lists what the remote holds, without ids or times that differ from run to run. `reset` restores the
    remote before each case; without it, the sweep ends at the first case that leaves something behind. `pairs` is how
    many pairs of faults to sample, `None` for all. `strangers` also checks that a second resource with the same
    arguments leaves the first one's objects alone; turn it off for a composite that adopts. It also renames the
    resource, and has someone else replace its objects. For steps with a `lag` it also has `find` and `read` answer
    from before the last write. Progress goes to standard error, with the steps that would leak if their API lagged.
    """
    if isinstance(series, Mapping) or not isinstance(series, Sequence) or not series:
        raise ProgramError("sweep needs a list of arguments: one to create with, and one for each update.")
    run = _Sweep(composite, series, snapshot, config, reset, only)
    with contextlib.suppress(_Enough):
        run.everything(pairs, strangers)
    if run.exposed:
        print(
            f"sweep of {composite.__name__}: these steps would leak an object if their API lagged: "
            f"{', '.join(run.exposed)}. Set `lag` to the seconds for which a write may stay unseen, or to 0.",
            file=sys.stderr,
        )
    run.say("done")
    if run.findings:
        raise SweepError(run.findings)
    if only and only not in run.cases:
        raise ProgramError(f"The sweep has no case {only!r}. Copy it from a finding.")
    return len(run.cases)


class _Pair(NamedTuple):
    operation: int
    first: Fault
    second: Fault


class _Enough(BaseException):
    """The sweep cannot usefully go on."""


class _PatientHarness(Harness):
    """Lets every lag pass before it changes anything, except when it picks up from a kill."""

    def up(self, args: Arguments = None, /, **kwargs: object) -> dict[str, Any]:
        self._let_time_pass()
        return super().up(args, **kwargs)

    def destroy(self, *, undo_interrupted: bool = True) -> None:
        self._let_time_pass()
        super().destroy(undo_interrupted=undo_interrupted)

    def _let_time_pass(self) -> None:
        if not self._store.killed:
            _clock.skip(LONGEST_LAG + 1)

    def renew(self, args: Arguments) -> None:
        """The clock is ahead for this run alone, since the remote may date the new objects by the real one."""
        self._ahead = (self._last_expiry() or self.now()) - self.now() + timedelta(seconds=1)
        try:
            self.up(args)
        finally:
            self._ahead = timedelta()


class _Sweep:
    def __init__(
        self,
        composite: type[Composite[Any]],
        series: Sequence[Arguments],
        snapshot: Callable[[], Mapping[Any, object] | Iterable[object]],
        config: Mapping[str, str] | None,
        reset: Callable[[], object] | None,
        only: str | None,
    ) -> None:
        self.findings: list[Finding] = []
        self.cases: list[str] = []
        self.exposed: list[str] = []
        self._stale: StaleReads | None = None
        self._refresh_faults: list[Fault] = []
        self._composite, self._series, self._snapshot = composite, list(series), snapshot
        self._config, self._reset, self._only = config, reset, only
        self._injector = Injector((), lambda: None)
        """The latest, which has seen the calls of the current case."""
        self._names = ["create", *(f"update {number}" for number in range(1, len(series))), "delete"]
        if reset:
            reset()
        self._expected = [self._look()]
        """What the remote holds before each operation."""

    def everything(self, pairs: int | None, strangers: bool) -> None:
        injectors = self._without_faults()
        self.exposed = exposed_to_lag(bound for injector in injectors for bound in injector.calls.values())
        for index in range(len(self._series)):
            case = f"{self._names[index]}: against a fresh create"
            if self._is_wanted(case) and self._names[index] != _RENEWAL:
                self._fresh_create(case, index)
        case = "create: the objects belong to a stranger"
        if strangers and self._is_wanted(case):
            self._stranger(case)
        self._edit("edit: the resource is renamed", _edits.rename)
        self._edit("edit: someone else replaces the objects", _edits.replace_by_a_stranger)
        self._with_stale_reads(injectors)
        self._refresh_with_faults()

        candidates: list[_Pair] = []
        for index, injector in enumerate(injectors):
            candidates += self._single_faults(index, injector.possible_faults())
        if self._only:
            candidates = [pair for pair in candidates if self._case_name(*pair) == self._only]
        elif pairs is not None and pairs < len(candidates):
            candidates = random.Random(0).sample(candidates, pairs)
        for pair in candidates:
            self._with_faults(*pair)

    def say(self, where: str) -> None:
        name = self._composite.__name__
        print(f"sweep of {name}: {len(self.cases)} cases, {len(self.findings)} findings; {where}", file=sys.stderr)

    def _edit(self, case: str, edit: Callable[[Harness, Harness, Arguments, _edits.Look], None]) -> None:
        if not self._is_wanted(case):
            return
        with self._case(case) as harness:
            self._must_succeed(harness, 0, "The create fails", "See the error.")
            second = _PatientHarness(self._composite, name="second", config=self._config)
            try:
                edit(harness, second, self._series[0], self._look)
            finally:
                self._clean_up(second)

    def _with_stale_reads(self, injectors: list[Injector]) -> None:
        """With no fault, and then with each fault that leaves a write in doubt, once for each class and hook."""
        first_writes: dict[tuple[str, str], tuple[int, HookCall]] = {}
        for index, injector in enumerate(injectors):
            for call, bound in injector.calls.items():
                if bound.can.lag and call.hook in CHANGING_HOOKS and not bound.can.is_probe:
                    first_writes.setdefault((injector.class_name(call), call.hook), (index, call))
        if first_writes and self._is_wanted(_STALE):
            with self._case(_STALE, stale=True) as harness:
                self._inject(harness)
                for index, name in enumerate(self._names):
                    self._must_succeed(harness, index, f"The {name} fails")
                    self._must_hold(self._expected[index + 1], f"The {name} succeeds with the wrong objects.")
                    if name != "delete":
                        self._must_be_quiet(harness, index)
        for index, call in first_writes.values():
            for kind in LOST_REPLY, BUG, KILL_AFTER:
                if self._is_wanted(self._case_name(index, Fault(kind, call), stale=True)):
                    self._with_faults(index, Fault(kind, call), stale=True)

    def _refresh_with_faults(self) -> None:
        """Only at the calls that make a refresh more than reading: those of temporary steps, and listings."""
        for fault in self._refresh_faults:
            case = f"refresh: {fault}"
            if not self._is_wanted(case):
                continue
            with self._case(case) as harness:
                injector = self._prepare(harness, 1, [fault])
                with contextlib.suppress(OperationError, KilledError):
                    harness.refresh()
                injector.disarm()
                self._must_succeed(harness, 0, "The next run fails")
                self._must_hold(self._expected[1], "The next run does not converge.")
                self._must_destroy(harness)

    def _single_faults(self, index: int, faults: list[Fault]) -> list[_Pair]:
        """Run one operation with each of these. Returns the pairs of faults that are left to sample from."""
        pairs: list[_Pair] = []
        longest_rollback: list[_Pair] = []
        for first in faults:
            if self._only and not self._only.startswith(self._case_name(index, first)):
                continue
            later = [_Pair(index, first, second) for second in self._with_faults(index, first)]
            pairs += later
            refusals = [pair for pair in later if pair.second.kind == REFUSAL]
            if first.kind == REFUSAL and len(refusals) >= len(longest_rollback):
                longest_rollback = refusals
        if not self._only:
            # Never left to the sample: a failure at each call of the longest rollback.
            for pair in longest_rollback:
                pairs.remove(pair)
                self._with_faults(*pair)
        return pairs

    def _without_faults(self) -> list[Injector]:
        injectors = []
        for_identity = "Check `identity`: it must list exactly the fields that name the object."
        with self._case("no faults") as harness:
            for index, name in enumerate(self._names):
                injector = self._inject(harness)
                injectors.append(injector)
                self._must_succeed(harness, index, f"The {name} fails", for_identity if index else "See the error.")
                quiet = self._inject(harness)
                if key := _key_with_two_names(injector):
                    raise Broken(f"The {name} gives {key} another identity, and finds the same object.", for_identity)
                self._expected.append(self._look())
                if name != "delete":
                    self._must_be_quiet(harness, index)
                if index == 0:
                    self._refresh_faults = [fault for fault in quiet.possible_faults() if _is_more(quiet, fault.call)]
                if index == len(self._series) - 1 and name != _RENEWAL and harness._last_expiry():
                    self._series.append(self._series[-1])
                    self._names.insert(index + 1, _RENEWAL)
            classes = {injector.class_name(call) for call in injector.calls}
            fix = f"An undo removes nothing ({', '.join(sorted(classes))}), or an `identity` is incomplete."
            self._must_hold(self._expected[0], "The delete does not bring the remote back to how it was.", fix)
        if self.findings:
            raise _Enough
        return injectors

    def _fresh_create(self, case: str, index: int) -> None:
        with self._case(case) as harness:
            fix = "Check `identity`: it must list exactly the fields that name the object. Or an update misses a field."
            self._must_succeed(harness, index, "A create with these arguments fails", "See the error.")
            fresh, updated = self._look(), self._expected[index + 1]
            if fresh != updated and index == 0:
                fix = "Leave ids, times and whatever else differs from run to run out of the snapshot."
                raise Broken("Two creates give different snapshots.", fix, updated - fresh, fresh - updated)
            if fresh != updated:
                raise Broken("The update ends with other objects than a create.", fix, updated - fresh, fresh - updated)
        if self.findings and index == 0:
            raise _Enough

    def _stranger(self, case: str) -> None:
        with self._case(case) as harness:
            self._must_succeed(harness, 0, "The create fails", "See the error.")
            before = self._look()
            second = _PatientHarness(self._composite, name="second", config=self._config)
            injector = self._inject(second)
            with contextlib.suppress(OperationError):
                second.up(self._series[0])
            with contextlib.suppress(OperationError):
                second.destroy()
            for call, found in injector.returned.items():
                if call.hook == "find" and found and found.ours and injector.calls[call].can.undo:
                    fix = f"{injector.class_name(call)}.find says ours=True without checking the mark."
                    raise Broken(f"A second resource claims the first one's {call.key}.", fix)
            fixes = {}
            for call, bound in injector.calls.items():
                if call.hook == "undo":
                    name = injector.class_name(call)
                    fixes[name] = f"{name}.find misses the object" if bound.can.find else f"{name} has no find"
            fix = "; ".join(fixes.values()) or "Add a find to each step."
            self._must_hold(before, "A second resource harms the first one's objects.", fix)

    def _with_faults(self, index: int, *faults: Fault, stale: bool = False) -> list[Fault]:
        """Run an operation with these faults, and then what a user would. Returns the faults that could follow."""
        case = self._case_name(index, *faults, stale=stale)
        later: list[Fault] = []
        could_destroy_instead = False
        with self._case(case, stale=stale) as harness:
            injector = self._prepare(harness, index, faults)
            unfinished = self._suffer(harness, index, injector)
            if unfinished or len(injector.fired) < len(faults):
                # The second fault may lie in the run that picks up from the first.
                self._suffer(harness, index, injector, picks_up=True)
            if faults[0].call in injector.calls:
                later = injector.possible_faults(after=faults[0].call)
            injector.disarm()
            self._must_succeed(harness, index, "The next run fails")
            self._must_hold(self._expected[index + 1], "The next run does not converge.")
            self._must_destroy(harness)
            could_destroy_instead = unfinished and index < len(self._series)
        if could_destroy_instead:
            with self._case(case, stale=stale) as harness:
                injector = self._prepare(harness, index, faults)
                self._suffer(harness, index, injector)
                injector.disarm()
                self._must_destroy(harness)
        return later

    def _prepare(self, harness: Harness, index: int, faults: Sequence[Fault]) -> Injector:
        """Run the operations before this one, and set its faults."""
        for earlier in range(index):
            self._must_succeed(harness, earlier, "An earlier operation fails", "Make the remote repeatable.")
        return self._inject(harness, *faults)

    def _must_destroy(self, harness: Harness) -> None:
        self._must_succeed(harness, len(self._series), "The next destroy fails")
        self._must_hold(self._expected[0], "The next destroy does not remove everything.")

    def _suffer(self, harness: Harness, index: int, injector: Injector, *, picks_up: bool = False) -> bool:
        """Run an operation under faults. Returns whether it left work for the next run."""
        before, state = self._look(), harness._state
        try:
            self._operate(harness, index)
        except KilledError:
            return True
        except OperationError as error:
            only_lost_replies = all(fault.kind == LOST_REPLY for fault in injector.fired)
            if only_lost_replies or error._report.doubts:
                problem = f"The run cannot get past it. {error._rendered.summary}"
                raise Broken(problem, leaked=self._look() - before) from None
            if picks_up or harness._state is not state or index == len(self._series):
                return True
            self._must_hold(before, "The rollback does not leave things as they were.")
            return False
        self._must_hold(self._expected[index + 1], "The run succeeds with the wrong objects.")
        return False

    def _must_succeed(self, harness: Harness, index: int, problem: str, fix: str = "") -> None:
        try:
            self._operate(harness, index)
        except OperationError as error:
            if isinstance(error._report.failures[0].error, ProtectedError):
                fix = "The sweep deletes what it makes. Let an argument decide `protect`, and leave that off here."
            raise Broken(f"{problem}. {error._rendered.summary}", fix) from None

    def _must_be_quiet(self, harness: Harness, index: int) -> None:
        if harness.preview(self._series[index]):
            fix = "`steps` must declare the same steps and outputs every time. Move what varies into a step's result."
            raise Broken(f"A preview after the {self._names[index]} shows changes. {_said(harness)}", fix)
        fix = "`read` must return the fields as they were given: normalise defaults, types, order and masked secrets."
        try:
            harness.refresh()
        except OperationError as error:
            raise Broken(f"The refresh fails. {error._rendered.summary}", fix) from None
        drift = _said(harness)
        if any(message.startswith(NOTHING_IS_PRUNED) for message in harness.messages):
            fix = "`objects` must give each declared object as its step names it, or with the same locator."
            raise Broken(f"A refresh after the {self._names[index]} cannot prune. {drift}", fix)
        if harness.preview(self._series[index]):
            raise Broken(f"A refresh after the {self._names[index]} finds false drift. {drift}", fix)

    def _must_hold(self, expected: Snapshot, problem: str, fix: str = "") -> None:
        if (now := self._look()) != expected:
            raise Broken(problem, fix, now - expected, expected - now)

    @contextlib.contextmanager
    def _case(self, name: str, *, stale: bool = False) -> Iterator[Harness]:
        if name not in self.cases[-1:]:
            self.cases.append(name)
            if len(self.cases) % CASES_PER_LINE == 0:
                self.say(f"at {name}")
        if self._reset:
            self._reset()
        self._stale = StaleReads() if stale else None
        harness = _PatientHarness(self._composite, config=self._config)
        try:
            yield harness
        except Broken as broken:
            fix = broken.fix or likely_fix(self._injector)
            known = [(finding.fix, finding.problem[:30]) for finding in self.findings]
            if (fix, broken.problem[:30]) not in known:
                self.findings.append(Finding(name, broken.problem, broken.leaked, broken.lost, fix))
            self._clean_up(harness)
            can_start_clean = self._reset is not None or self._look() == self._expected[0]
            if len(self.findings) >= MOST_FINDINGS or not can_start_clean:
                raise _Enough from None
        else:
            self._clean_up(harness)

    def _clean_up(self, harness: Harness) -> None:
        self._inject(harness)
        with contextlib.suppress(OperationError):
            harness.destroy()

    def _operate(self, harness: Harness, index: int) -> None:
        if self._names[index] == _RENEWAL:
            assert isinstance(harness, _PatientHarness)
            harness.renew(copy.deepcopy(self._series[index]))
        elif index < len(self._series):
            harness.up(copy.deepcopy(self._series[index]))
        else:
            harness.destroy()

    def _inject(self, harness: Harness, *faults: Fault) -> Injector:
        self._injector = Injector(faults, harness._kill)
        harness._intercept = self._stale.around(self._injector) if self._stale else self._injector
        return self._injector

    def _look(self) -> Snapshot:
        held = self._snapshot()
        if isinstance(held, Mapping):
            return Counter(f"{name} = {_ordered(value)!r}" for name, value in held.items())
        return Counter(str(_ordered(item)) for item in held)

    def _case_name(self, index: int, *faults: Fault, stale: bool = False) -> str:
        name = f"{self._names[index]}: {', then '.join(map(str, faults))}"
        return f"{_STALE}, {name}" if stale else name

    def _is_wanted(self, case: str) -> bool:
        return self._only in (None, case)


def _is_more(injector: Injector, call: HookCall) -> bool:
    return injector.calls[call].is_temporary or call.hook == "objects"


def _key_with_two_names(injector: Injector) -> str | None:
    """A step that took its own object for a stranger's, until it looked again with the mark of its old record."""
    for call, found in injector.returned.items():
        if call.hook == "find" and call.number == 1 and found and found.ours is False:
            again = injector.returned.get(call._replace(number=2))
            if again and again.ours and not injector.calls[call].can.locate:
                return call.key
    return None


def _ordered(value: object) -> object:
    """The same for values that differ only in the order of a dict or a set."""
    if isinstance(value, Mapping):
        return {key: _ordered(value[key]) for key in sorted(value, key=repr)}
    if isinstance(value, set | frozenset):
        return sorted(map(_ordered, value), key=repr)
    return [_ordered(item) for item in value] if isinstance(value, list | tuple) else value


def _said(harness: Harness) -> str:
    return one_line(" ".join(harness.messages))
