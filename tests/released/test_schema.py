"""Every release's database becomes what a new one is."""

import pytest

from agent.state import open_state
from agent.store.database import Database
from tests.support.released import unpacked


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_migrated_database_has_the_tables_and_indexes_of_a_new_one(release, tmp_path):
    def shape(database):
        tables = database.column("SELECT name FROM sqlite_schema WHERE type = 'table'")
        columns = 'SELECT name, type, "notnull", pk FROM pragma_table_info(?)'
        indexes = """SELECT list.name, partial, info.name
            FROM pragma_index_list(?) AS list, pragma_index_info(list.name) AS info"""
        return {
            table: [sorted(map(tuple, database.rows(query, table))) for query in (columns, indexes)] for table in tables
        }

    assert shape(open_state(unpacked(release, tmp_path) / "central/state")) == shape(Database(None))
