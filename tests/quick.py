"""Which files `make test` runs, so that it ends within five minutes on two cores."""

from pathlib import Path

TESTS = Path(__file__).parent

# Of the end-to-end tests, only the main roads.
MAIN_ROADS = {
    "e2e/test_boosted.py",
    "e2e/test_chargebacks.py",
    "e2e/test_late_labels.py",
    "e2e/test_lookup.py",
    "e2e/test_operating.py",
    "e2e/test_own_file.py",
    "e2e/test_profiles.py",
    "e2e/test_readme.py",
    "e2e/test_serve.py",
    "e2e/test_tutorial.py",
}
# Of the others, all but these, which take long to try many variants.
THOROUGH = {
    "formats/test_migration.py",
    "model/evaluation/test_intervals.py",
    "model/modelfile/test_fuzz.py",
    "model/modelfile/test_writing.py",
    "model/tables/test_tables_exports.py",
    "model/test_features.py",
    "model/test_label_order.py",
    "model/test_new_fraud.py",
    "registry/test_avro.py",
    "registry/test_fetching.py",
    "registry/test_protobuf.py",
    "service/cli/test_entities.py",
    "service/cli/test_evaluate_report.py",
    "service/cli/test_files.py",
    "service/cli/test_row_order.py",
    "service/core/simulation/test_schedules.py",
    "service/offline/test_simulator.py",
    "service/state/test_profile_replicas.py",
}


def is_left_out(path):
    if not (path.is_relative_to(TESTS) and path.match("test_*.py")):
        return False
    name = path.relative_to(TESTS).as_posix()
    return name not in MAIN_ROADS if name.startswith("e2e/") else name in THOROUGH
