"""Refuses an expression to which Spark would give another answer than weft.

Arrow's types carry no collation, no padding and no session's zone. To learn whether a join depends on one, it is
checked again with such a column replaced by a stand-in, whose type allows only the uses on which the two agree.
"""

import datetime
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
from pyspark.sql import types as T

import weft
from weft._query import Options
from weft.spark._join import SIDE_NAMES, SIDES, on_no_rows

# Of a map, an expression sees only whether it is NULL.
_OPAQUE = T.MapType(T.StringType(), T.StringType())
# Lengths of time are compared and subtracted as instants are, but do not mix with dates and wall-clock times.
_ZONELESS = T.DayTimeIntervalType()
# What changes in an expression when those stand in for its instants.
_ZONELESS_TEXT = {
    # A literal with an offset is an instant too.
    r"(\bTIMESTAMP\s*)?'\d+-\d+-\d+[ T][\d:.]+\s*(Z|UTC|[+-][\d:]+)'": "INTERVAL '1 second'",
    # A zone that is named gives a wall-clock time, whatever the session's is.
    r"\bAT\s+TIME\s+ZONE\s*('[^']*'|\$\w+)": "::TEXT::TIMESTAMP",
    # A length of time has hours and days, but no day of the week.
    r"(\b(?:extract|date_part)\s*\(\s*'?)(?!epoch|second|milli|micro)\w+": r"\1dow",
}
# Spark shows a CHAR column as a string, and keeps the declared type under this key.
_DECLARED_TYPE = "__CHAR_VARCHAR_TYPE_STRING"

_Test = Callable[[T.DataType], bool]
_Place = tuple[int, int]  # a side, and a column's position in it


@dataclass(frozen=True)
class Expressions:
    """A join that weft accepts. Each sequence has an item for each side."""

    options: Options
    params: Mapping[str, object]
    fields: Sequence[list[T.StructField]]
    read: Sequence[list[str]]
    to_arrow: Callable[[list[T.StructField]], pa.Schema]

    def check(self, session_is_utc: bool) -> None:
        self._check_collations()
        self._check_padding()
        self._check_zones(session_is_utc)

    def _check_collations(self) -> None:
        for place in self._columns_with(_is_collated):
            if not self._allows([place], _is_collated, _OPAQUE):
                raise weft.ExpressionError(
                    f"{self._describe(place)} is {self._field(place).dataType.simpleString()}, but weft compares text "
                    "by byte. To do that, collate it as UTF8_BINARY, after lower() if case is to be ignored"
                )

    def _check_padding(self) -> None:
        """Spark pads the shorter text where a CHAR meets a constant, or a CHAR of another width."""
        padded = [
            place
            for place in self._columns_with(_is_text)
            if _char_widths(self._field(place)) and not self._allows([place], _is_text, _OPAQUE)
        ]
        widths = {width for place in padded for width in _char_widths(self._field(place))}
        has_constant = any("'" in text for text in self._texts().values())
        has_constant = has_constant or any(isinstance(value, str) for value in self._values())
        if len(widths) > 1 or (widths and has_constant):
            raise weft.ExpressionError(
                f"{self._describe(padded[0])} is {self._field(padded[0]).metadata[_DECLARED_TYPE]}, which Spark pads "
                "with spaces to compare it, and weft does not. Apply rtrim() to it first"
            )

    def _check_zones(self, session_is_utc: bool) -> None:
        """Weft takes a time without a zone for UTC. Spark takes the session's zone, and pyspark the driver's."""
        instants = list(self._columns_with(_is_instant))
        if not instants or (session_is_utc and not any(map(_is_local_time, self._values()))):
            return
        texts = {key: _zoneless_text(text) for key, text in self._texts().items()}
        zoneless = replace(
            self,
            options={**self.options, **texts, "unused_parameters": True},
            params={name: _without_zone(value) for name, value in self.params.items()},
        )
        if not zoneless._allows(instants, _is_instant, _ZONELESS):
            raise weft.ExpressionError(
                f"the join reads a timestamp, {self._describe(instants[0])}, by the calendar, or with a date or a time "
                "that has no zone. Weft takes those for UTC, and Spark here does not. Give a literal its offset and a "
                "datetime its tzinfo. Name the zone with AT TIME ZONE, or cast columns to one type in Spark first"
            )

    def _columns_with(self, test: _Test) -> Iterator[_Place]:
        for side in SIDES:
            for index, field in enumerate(self.fields[side]):
                if field.name in self.read[side] and any(map(test, _leaves(field.dataType))):
                    yield side, index

    def _allows(self, places: list[_Place], test: _Test, stand_in: T.DataType) -> bool:
        fields = [list(side) for side in self.fields]
        for side, index in places:
            field = fields[side][index]
            fields[side][index] = T.StructField(field.name, _replaced(field.dataType, test, stand_in))
        try:
            on_no_rows([self.to_arrow(side) for side in fields], self.options, self.params).close()
        except weft.ExpressionError:
            return False
        return True

    def _texts(self) -> dict[str, str]:
        return {key: text for key, text in self.options.items() if isinstance(text, str)}

    def _field(self, place: _Place) -> T.StructField:
        return self.fields[place[0]][place[1]]

    def _describe(self, place: _Place) -> str:
        return f"the {SIDE_NAMES[place[0]]} column {self._field(place).name!r}"

    def _values(self) -> Iterator[object]:
        for value in self.params.values():
            yield from value if isinstance(value, list | tuple | set | frozenset) else [value]


def _is_text(kind: T.DataType) -> bool:
    return isinstance(kind, T.StringType)


def _is_collated(kind: T.DataType) -> bool:
    return isinstance(kind, T.StringType) and not kind.isUTF8BinaryCollation()


def _is_instant(kind: T.DataType) -> bool:
    return isinstance(kind, T.TimestampType)


def _char_widths(field: T.StructField) -> list[str]:
    return re.findall(r"\bchar\((\d+)\)", field.metadata.get(_DECLARED_TYPE, ""))


def _is_local_time(value: object) -> bool:
    """Tells whether pyspark would take a value for another instant than weft does."""
    if not isinstance(value, datetime.datetime) or value.utcoffset() is not None:
        return False
    try:
        return bool(datetime.datetime.combine(value.date(), value.time()).astimezone().utcoffset())
    except (OverflowError, ValueError):  # The first or the last day that Python has.
        return bool(datetime.datetime.now().astimezone().utcoffset())


def _zoneless_text(text: str) -> str:
    for pattern, replacement in _ZONELESS_TEXT.items():
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    return text


def _without_zone(value: object) -> object:
    if isinstance(value, list | tuple | set | frozenset):
        return [_without_zone(item) for item in value]
    is_instant = isinstance(value, datetime.datetime) and value.utcoffset() is not None
    return datetime.timedelta() if is_instant else value


def _leaves(kind: T.DataType) -> Iterator[T.DataType]:
    """Yields the types within a column that an expression can read."""
    if isinstance(kind, T.UserDefinedType):
        yield from _leaves(kind.sqlType())
    elif isinstance(kind, T.StructType):
        for field in kind:
            yield from _leaves(field.dataType)
    elif isinstance(kind, T.ArrayType):
        yield from _leaves(kind.elementType)
    else:
        yield kind


def _replaced(kind: T.DataType, test: _Test, stand_in: T.DataType) -> T.DataType:
    if isinstance(kind, T.UserDefinedType):
        return _replaced(kind.sqlType(), test, stand_in)
    if isinstance(kind, T.StructType):
        return T.StructType([T.StructField(field.name, _replaced(field.dataType, test, stand_in)) for field in kind])
    if isinstance(kind, T.ArrayType):
        return T.ArrayType(_replaced(kind.elementType, test, stand_in))
    return stand_in if test(kind) else kind
