"""What an import leaves in SQL."""

import rulec


def definitions(sql, dialect="postgres", **given):
    columns = rulec.from_sql(sql, dialect, **given)._model.schema.columns
    return {each.name: each.sql.text for each in columns if each.sql}
