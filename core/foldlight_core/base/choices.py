"""`{"tune": [...]}` in place of any parameter of a step or model."""

import itertools
import math
from typing import Annotated, Any, Generic, TypeVar

from pydantic import Field, PlainSerializer, PlainValidator, TypeAdapter

from foldlight_core.base.params import Params, derive
from foldlight_core.base.registry import Registry, tagged_union

MAX_CANDIDATES = 1000

_Member = TypeVar("_Member", bound=Params, covariant=True)
_Value = TypeVar("_Value")


class Tune(Params, Generic[_Value]):
    """Values to choose from in an inner loop."""

    tune: list[_Value] = Field(min_length=1)

    @classmethod
    def model_parametrized_name(cls, params: tuple[Any, ...]) -> str:
        return "Tune"


class Choice(Params, Generic[_Member]):
    """One step or model, as every candidate that its tuned parameters allow, in the order given."""

    candidates: tuple[_Member, ...]
    tuned: dict[str, list[Any]] = Field(default_factory=dict)

    def spec(self) -> dict[str, Any]:
        """What the user wrote, with defaults filled in."""
        tuned = {name: {"tune": values} for name, values in self.tuned.items()}
        return self.candidates[0].model_dump(mode="json") | tuned


def count_candidates(written: object) -> int:
    """How many steps and models a spec, still as JSON, would expand to."""
    if isinstance(written, list):
        return sum(map(count_candidates, written))
    if not isinstance(written, dict):
        return 0
    tuned = [each.get("tune") for each in written.values() if isinstance(each, dict)]
    sizes = [len(values) for values in tuned if isinstance(values, list)]
    return (math.prod(sizes[:20]) if sizes else 0) + count_candidates(list(written.values()))


def bounded_grid(written: object) -> object:
    """Validates a request while it is still JSON, so that a huge grid is never expanded."""
    if count_candidates(written) > MAX_CANDIDATES:
        raise ValueError(f"the tuning grid is over the limit of {MAX_CANDIDATES:,} candidates")
    return written


def choice_type(registry: Registry[Any]) -> Any:
    """A Pydantic type that reads any member of the registry, tuned or not, as a `Choice`."""
    adapter: TypeAdapter[Any] = TypeAdapter(registry.union())

    def expand(value: Any) -> Choice[Any]:
        if isinstance(value, Choice):
            return value
        fields = value if isinstance(value, dict) else {}
        tuned = {
            name: Tune[Any].model_validate(each).tune
            for name, each in fields.items()
            if name != registry.tag and isinstance(each, dict) and "tune" in each
        }
        if not tuned:
            return Choice(candidates=(adapter.validate_python(value),))
        grid = (dict(zip(tuned, each, strict=True)) for each in itertools.product(*tuned.values()))
        candidates = tuple(adapter.validate_python(fields | each) for each in grid)
        return Choice(candidates=candidates, tuned=tuned)

    documented = [_tunable(member, registry.tag) for member in registry.members.values()]
    return Annotated[
        Choice[Any],
        PlainValidator(expand, json_schema_input_type=tagged_union(documented, registry.tag)),
        PlainSerializer(Choice.spec),
    ]


def _tunable(member: type[Params], tag: str) -> type[Params]:
    """The member as the JSON Schema shows it, with `Tune` allowed in each field."""
    fields: dict[str, Any] = {}
    for name, info in member.model_fields.items():
        plain = info.rebuild_annotation()
        default = ... if info.is_required() else info.get_default(call_default_factory=True)
        kind = plain if name == tag else plain | Tune[Any]
        fields[name] = kind, Field(default, description=info.description)
    return derive(member.__name__, Params, member.__doc__, fields)
