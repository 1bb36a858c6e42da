"""ZetaSQL, the analyser and reference evaluator of BigQuery's language, in this process. It is not BigQuery itself."""

from datetime import date, datetime
from decimal import Decimal

from rulec.backends.sql.dialects import DIALECTS
from rulec.engines.base import Engine

_ALSO_IN_BIGQUERY = ("COLLATION_SUPPORT", "ANNOTATION_FRAMEWORK")
_KINDS = {"FLOAT64": "DOUBLE", "INT64": "INT64", "BOOL": "BOOL"}


def _cell(value):
    """Dates and decimals travel as text, and are cast."""
    return str(value) if isinstance(value, date | datetime | Decimal) else value


def _fetched(cell):
    values = (cell.int64_value, cell.double_value, cell.string_value, cell.bool_value)
    return next((each for each in values if each is not None), None)


class ZetaSQL(Engine):
    """It stores nothing, so each table is a common table over rows that are handed in with the query."""

    dialect = DIALECTS["bigquery"]

    def __init__(self):
        from zetasql import types

        self.language, self.tables = types.LanguageOptions.maximum_features(), {}
        self.language.product_mode = types.ProductMode.PRODUCT_EXTERNAL
        features = (each for each in types.LanguageFeature if each.name.endswith(_ALSO_IN_BIGQUERY))
        self.language.enabled_language_features = list({*self.language.enabled_language_features, *features})

    def close(self):
        self.tables.clear()

    def create(self, table, types, rows):
        self.tables[table] = types, [list(map(_cell, row.values())) for row in rows]

    def column_types(self, table):
        return self.tables[table.strip("`")][0]

    def _fetch(self, sql):
        from zetasql import api, types
        from zetasql.core import ZetaSqlLocalService

        catalog, contents, common = api.CatalogBuilder("trial"), {}, []
        for table, (columns, rows) in self.tables.items():
            raw, casts = api.TableBuilder(f"raw_{table}"), []
            for index, (name, stored) in enumerate(columns.items()):
                raw.add_column(f"c{index}", types.TypeKind[f"TYPE_{_KINDS.get(stored, 'STRING')}"])
                casts.append(f"CAST(c{index} AS {stored}) AS {self.dialect.quote_name(name)}")
            catalog.add_table(raw.build())
            contents[f"raw_{table}"] = api.create_table_content(rows)
            common.append(f"{table} AS (SELECT {', '.join(casts)} FROM raw_{table})")
        catalog.with_builtin_functions(types.ZetaSQLBuiltinFunctionOptions(language_options=self.language))
        answer = ZetaSqlLocalService.get_instance().evaluate_query(
            sql=f"WITH {', '.join(common)} ({sql}\n)" if common else sql,
            options=types.AnalyzerOptions(language_options=self.language),
            simple_catalog=catalog.build(),
            table_content=contents,
        )
        rows = answer.content.table_data.row if answer.content.table_data else []
        return [tuple(map(_fetched, row.cell)) for row in rows]
