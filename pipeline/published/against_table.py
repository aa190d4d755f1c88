"""Compares a run with a table of measurements, on the columns that the table has."""

from pipeline.io.reading import InputFile
from pipeline.published.published_rates import compare_rates
from pipeline.published.results import ONE_SIDE, Check, Tally, Verdict
from pipeline.published.row_index import RowIndex, key_of
from pipeline.published.rows import INPUT_COLUMNS, RESULT_COLUMNS, compare_rows
from pipeline.published.table import read_table, table_row
from pipeline.store.manifest import Manifest


def check_table(index: RowIndex, manifest: Manifest, file: InputFile, limit: int) -> Check:
    index.start_comparison()
    tally, compared, submissions = Tally(limit), {"status"}, set()
    for record in read_table(file):
        theirs = table_row(record, "python")
        submissions.add(theirs["submission"])
        ours, _ = index.take(key_of(theirs), any_language="language" not in record.values)
        if ours is None:
            tally.add(key_of(theirs), Verdict(ONE_SIDE, "only in the table"), record.origin)
            continue
        columns = [name for name in (*INPUT_COLUMNS, *RESULT_COLUMNS) if theirs.get(name) is not None]
        if "repairs" not in record.values or manifest.kind == "import":
            columns.remove("repairs")
        if manifest.kind == "import":
            columns = [name for name in columns if ours[name] is not None]
        compared.update(columns)
        tally.add(key_of(theirs), compare_rows(ours, theirs, columns, imported=True), record.origin)
    for key in index.untaken():
        if key[0] in submissions:
            tally.add(key, Verdict(ONE_SIDE, "only in the run"))

    check = Check("table", "Attempts against a table of measurements", file.name)
    tally.close(check)
    compare_rates(check, manifest)
    if lacking := [name for name in (*INPUT_COLUMNS, *RESULT_COLUMNS) if name not in compared]:
        check.sentences.append(f"Not checked, as one side lacks it: {', '.join(lacking)}.")
    return check
