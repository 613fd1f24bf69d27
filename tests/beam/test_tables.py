import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from screen_files import write

from vut_beam.rows import Rejection
from vut_beam.tables import read_table
from vut_tf.errors import InputError
from vut_tf.records.splits_file import parse_splits


def read(tmp_path, content):
    path = write(tmp_path, {"table.csv": content}) / "table.csv"
    rows = read_table(str(path), ("screenId", "summary"), lambda at, *cells: (at.line, *cells))
    return [(row.line, row.reason) if isinstance(row, Rejection) else row for row in rows]


@pytest.mark.parametrize(
    "content",
    [
        'screenId,summary\n1,"a, b"\n2,é\n',
        '\ufeffscreenId,summary\r\n\r\n1,"a, b"\r\n,\r\n2,é',
        'screenId,summary\r1,"a, b"\r2,é\r',
        "Summary;Notes;SCREEN_ID\na, b;;1\né;x;2\n",
        'My screens, "final\n\n"Screen Id"\t"summary"\t\n1\ta, b\t\n 2 \té\t\n',
        'sep=,\nscreenId, summary\n1, "a, b"\nscreenId, summary\n2, é\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    assert [row[1:] for row in read(tmp_path, content)] == [("1", "a, b"), ("2", "é")]


def test_a_bad_row_costs_only_itself_and_lines_are_the_file_s(tmp_path):
    content = 'screenId,summary\n1,"two\nlines"\n2,"never closed\n3,fine\n4,bare, comma\n5\n6,last'
    assert read(tmp_path, content) == [
        (2, "1", "two\nlines"),
        (4, "the row is malformed"),
        (5, "3", "fine"),
        (6, "the row is malformed"),
        (7, "the row is malformed"),
        (8, "6", "last"),
    ]


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(st.lists(st.text('ab ,;"\n\té', max_size=8), max_size=5), st.sampled_from(",;\t"))
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, texts, separator):
    rows = [(str(n), text) for n, text in enumerate(texts)]
    csv.writer(file := io.StringIO(), delimiter=separator).writerows(
        [("screenId", "summary"), *rows]
    )
    found = read(tmp_path_factory.mktemp("table"), file.getvalue())
    assert [row[1:] for row in found] == [(n, text.strip()) for n, text in rows]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("app,part\na,train\n", "no header row with the columns app, split"),
        ("app,split,Split\na,train,test\n", "line 1: the header repeats a column"),
        ("app,split\na,train\nb,tset\n", "line 3: the split is unknown: 'tset'"),
        ("app,split\na,train\na,test\n", "line 3: an app is in two splits"),
        ("app,split\ncafé,test\n".encode("cp1252"), "line 2: not UTF-8"),
    ],
)
def test_a_doubtful_split_table_stops_the_job(content, cause):
    with pytest.raises(InputError, match=cause):
        parse_splits(content if isinstance(content, bytes) else content.encode(), "splits.csv")
