"""import-linter sees imports, but a query needs none."""

import ast

from tests.support.running import CHECKOUT

_TAKING_SQL = {"execute", "execute_many", "rows", "row", "value", "column", "records", "put", "run_script"}


def files_that_query():
    for path in (path for package in ("agent", "trainer") for path in (CHECKOUT / package).rglob("*.py")):
        calls = (node.func for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Call))
        methods = (call for call in calls if isinstance(call, ast.Attribute) and call.attr in _TAKING_SQL)
        if any(ast.unparse(method.value).endswith("database") for method in methods):
            yield path.relative_to(CHECKOUT)


def test_only_the_store_issues_sql():
    assert {path.parts[:2] for path in files_that_query()} == {("agent", "store")}
