"""From a log's cells, as people and programs write them, to arrays of integers."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from pipeline_viz.recorded.log.table import RowBlock
from pipeline_viz.recorded.store.draws import NO_LABEL
from pipeline_viz.recorded.store.trace import stream_name
from pipeline_viz.sources.class_names import MISSING, ClassNames, Vocabulary
from pipeline_viz.support.arrays import Ints
from pipeline_viz.support.numbers import may_hold_thousands, typed_number

_PRINTED = re.compile(r"(?:tensor|tf\.Tensor|array|np\.\w+)\(([^,()]*)[,)].*")  # what str() makes of a scalar
_LARGEST = (1 << 63) - 1


def whole_numbers(block: RowBlock, name: str) -> Ints:
    import pyarrow as pa

    try:
        numbers: Ints = block.columns[name].cast(pa.int64()).to_numpy()
        if numbers.min() >= 0:
            return numbers
    except pa.ArrowException:
        pass
    texts, indices = _distinct(block.columns[name])
    all_decimal = all("." in text or text.endswith(",000") for text in texts)

    def convert(text: str) -> int:
        if not all_decimal and may_hold_thousands(text) and text.endswith(".000"):
            raise ValueError(f"{name} {text} is ambiguous; write {text[:-4]} or {text.replace('.', '')}")
        number = _number(text, all_decimal)
        if number is None or not 0 <= number <= _LARGEST or number != int(number):
            shown = f"not {text[:40]!r}" if text else "but it is empty"
            raise ValueError(f"{name} must be a whole number from 0 up, {shown}")
        return int(number)

    return _converted(block, texts, indices, convert)


def are_names(column: Any) -> bool:
    """Whether ids are names. A few words among numbers are mistakes, and are reported as such."""
    texts, _ = _distinct(column[:1000])
    numbers = [number for text in texts if (number := _number(text, False)) is not None]
    return 2 * len(numbers) < sum(map(bool, texts)) or any(number > _LARGEST for number in numbers)


class Names:
    """Numbers a log's ids in Arrow, which is faster at this than a dictionary."""

    def __init__(self) -> None:
        import pyarrow as pa

        self._known = pa.array([], pa.large_string())

    def __len__(self) -> int:
        return len(self._known)

    @property
    def values(self) -> list[str]:
        return list(self._known.to_numpy(zero_copy_only=False))

    def encode(self, blocks: Sequence[RowBlock]) -> list[Ints]:
        """Each call hashes the known names again, so give it about as many rows at a time."""
        import pyarrow as pa
        import pyarrow.compute as pc

        columns = [
            pc.utf8_trim_whitespace(block.columns["sample"].cast(pa.large_string())) for block in blocks
        ]
        for block, column in zip(blocks, columns, strict=True):
            if (empty := column.index("").as_py()) >= 0:
                raise block.error("sample is empty", empty)
        encoded = pa.chunked_array([self._known, *columns]).dictionary_encode().chunks[-len(blocks) :]
        self._known = encoded[-1].dictionary
        pa.default_memory_pool().release_unused()  # the hash table, which the pool would keep
        return [chunk.indices.to_numpy() for chunk in encoded]


def stream_codes(block: RowBlock, names: Vocabulary) -> Ints:
    def convert(text: str) -> int:
        if not text:
            raise ValueError("stream is empty")
        return names.code(stream_name(text))

    return _converted(block, *_distinct(block.columns["stream"]), convert)


def label_codes(block: RowBlock, names: ClassNames) -> Ints:
    def convert(text: str) -> int:
        printed = _PRINTED.fullmatch(text)
        return NO_LABEL if text in MISSING else names.code_of(printed[1] if printed else text)

    return _converted(block, *_distinct(block.columns["label"]), convert)


def _distinct(column: Any) -> tuple[list[str], Ints]:
    """The different values as trimmed text, in the order in which they come, and each row's index."""
    import pyarrow as pa
    import pyarrow.compute as pc

    encoded = column.dictionary_encode()
    texts = pc.utf8_trim_whitespace(encoded.dictionary.cast(pa.string()))
    return texts.to_numpy(zero_copy_only=False).tolist(), encoded.indices.to_numpy()


def _converted(block: RowBlock, texts: list[str], indices: Ints, convert: Callable[[str], int]) -> Ints:
    values = np.empty(len(texts), np.int64)
    for index, text in enumerate(texts):
        try:
            values[index] = convert(text)
        except ValueError as error:
            raise block.error(str(error), int(np.argmax(indices == index))) from None
    return values[indices]


def _number(text: str, all_decimal: bool) -> Decimal | None:
    if printed := _PRINTED.fullmatch(text):
        text = printed[1]
    if all_decimal and text.count(",") == 1 and text.endswith(",000"):  # a column with three decimals
        text = text.removesuffix(",000")
    return typed_number(text)
