import io

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from fire_ops.reports.export_tables import in_shortest_digits
from fire_ops.reports.spreadsheets import spreadsheet_safe_csv

TEXTS = st.text('a雅 ,"\n1.')
VALUES = {
    "float64": st.floats() | st.sampled_from([0.0, -0.0]),
    "float32": st.floats(width=32),
    "Int64": st.integers(-9, 2**62) | st.none(),
    "boolean": st.booleans() | st.none(),
    "str": TEXTS | st.none(),
    "category": TEXTS,
    "datetime64[us]": st.datetimes(pd.Timestamp(2000, 1, 1), pd.Timestamp(2030, 1, 1)) | st.none(),
    "object": st.sampled_from([1, 1.0, True, None, float("nan"), "a,b"]),
}


@st.composite
def tables(draw):
    count, kinds = (
        draw(st.integers(0, 4)),
        draw(st.lists(st.sampled_from(list(VALUES)), min_size=1, max_size=4)),
    )
    columns = [pd.Series([draw(VALUES[kind]) for _ in range(count)], dtype=kind) for kind in kinds]
    return pd.concat(columns, axis=1).set_axis([draw(TEXTS) for _ in kinds], axis=1)


@settings(max_examples=150)
@given(tables(), st.booleans())
def test_a_table_without_formulas_is_written_as_pandas_writes_it(table, header):
    assert spreadsheet_safe_csv(table, header) == table.to_csv(
        index=False, header=header, lineterminator="\n"
    )


def test_formulas_are_defused_in_any_kind_of_text_and_numbers_are_not():
    texts = ["=1+1", "-4.5", " @a", "a\rb"]
    table = pd.DataFrame({f"={kind}": pd.Series(texts, dtype=kind) for kind in ("str", "object", "category")})
    read = pd.read_csv(io.StringIO(spreadsheet_safe_csv(table)))
    assert read.to_dict("list") == {f"'{name}": ["'=1+1", "-4.5", "' @a", "a\rb"] for name in table}


@given(st.lists(st.floats(width=32), min_size=1))
def test_numbers_of_32_bits_keep_their_shortest_digits(numbers):
    table = pd.DataFrame({"wind": numbers}, dtype="float32")
    pd.testing.assert_frame_equal(
        in_shortest_digits(table), table.astype(str).astype(float), check_exact=True
    )
