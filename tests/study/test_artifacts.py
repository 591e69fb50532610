"""A table that is built without pandas, against the one that pandas builds."""

import pandas as pd
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from cf4cf_cli.study.artifacts import table_of

COLUMNS = {"text": "str", "flag": "bool", "count": "int64", "value": "float64"}
rows = st.lists(st.tuples(st.text(), st.booleans(), st.integers(-(2**63), 2**63 - 1), st.floats()))


@given(rows)
def test_a_table_holds_what_pandas_would_put_in_it(rows):
    table = table_of(rows, COLUMNS)
    table.validate(full=True)
    frame = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
    assert table.to_pylist() == pa.Table.from_pandas(frame, preserve_index=False).to_pylist()
    pd.testing.assert_frame_equal(table.to_pandas(), frame)
