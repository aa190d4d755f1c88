"""Tells which layout a folder has."""

from pipeline.sources.context import Context
from pipeline.sources.folder import INDEX_FILES, PREDICTIONS, SubmissionFolder
from pipeline.sources.layouts import Layout
from pipeline.sources.layouts.batches import Batches
from pipeline.sources.layouts.harbor import Harbor
from pipeline.sources.layouts.mini_swe_agent import MiniSweAgent
from pipeline.sources.layouts.openhands import OpenHands
from pipeline.sources.layouts.predictions import PredictionsFile
from pipeline.sources.layouts.swe_agent import SweAgent
from pipeline.sources.layouts.swebench import TaskLogs
from pipeline.sources.layouts.swebench_pro import SwebenchPro

# The first that a folder has is read.
LAYOUTS: list[type[Layout]] = [
    Harbor,
    OpenHands,
    SweAgent,
    MiniSweAgent,
    PredictionsFile,
    SwebenchPro,
    Batches,
    TaskLogs,
]


def detect_layout(folder: SubmissionFolder) -> Layout | None:
    """The first layout that a listed folder has. An `all_preds.jsonl` is what was graded, whatever lies beside it."""
    kinds = [PredictionsFile] if folder.listed("all_preds.jsonl") else LAYOUTS
    return next((layout for kind in kinds for layout in kind.detect(folder)), None)


def holds_one_submission(location: str, context: Context) -> bool:
    """True if a listed folder holds one submission, and not a folder or a file for each of several."""
    folder = SubmissionFolder(location, context)
    names, own = folder.names or [], (*INDEX_FILES, *PREDICTIONS, "metadata.yml", "logs/", "sb-cli-reports/")
    if any(name.startswith(own) or name.partition("/")[2] == "patch.diff" for name in names):
        return True
    if any(kind.detect(folder) for kind in LAYOUTS if kind not in (PredictionsFile, Batches, TaskLogs)):
        return True
    if folder.has_outcomes_by_task():
        return True
    batches = [] if folder.predictions(folder.data_files()) else Batches.detect(folder)
    # Batches share few tasks, and submissions most.
    tasks = [
        attempt.task_id for layout in batches if len(layout.batches) > 1 for attempt in layout.attempts("", context)
    ]
    return len(tasks) < 1.5 * len(set(tasks))
