from layers import table_of


def test_the_town_has_as_many_sewers_as_asked_for(town_file):
    assert len(table_of(f"{town_file}|layername=sewers")) == 1500
