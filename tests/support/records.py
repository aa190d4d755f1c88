"""Records in upstream's published form."""

import json

FIGURES = {
    "net_units": 6,
    "units_added": 10,
    "units_deleted": 4,
    "churn": 14,
    "structural_churn": 12,
    "ast_delta": 9,
    "complexity_delta": 1,
    "files_changed": 1,
}
ZEROS = dict.fromkeys(FIGURES, 0)
PATCH_SHA256, BASE_COMMIT = "a" * 64, "b" * 40


def metrics(**changed):
    files = {"touched_files": ["shop.py"], "excluded_files": [], "approximate_files": [], "lexical_files": []}
    return {**FIGURES, **files, "mode": "full_file", "net_tokens": 99, **changed}


def record(**changed):
    return {
        "agent": "agent",
        "task_id": "task",
        "resolved": True,
        "evaluation_result": "resolved",
        "analysis_status": "ok",
        "metrics": metrics(),
        "provenance": {"patch_sha256": PATCH_SHA256, "base_commit": BASE_COMMIT},
        "python_version": "3.14.7",
        **changed,
    }


def write_records(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(each) + "\n" for each in records))
    return path
