import pytest

from sentiment_tf.errors import InputError
from sentiment_tf.summary.categories import read_categories

EXPECTED = [("billing", ("charged twice", "refund")), ("delivery", ())]


@pytest.mark.parametrize(
    "source", ["billing, delivery,", ["billing", "delivery", "Billing "], {"billing": None, "delivery": ""}]
)
def test_read_categories_takes_names(source):
    assert read_categories(source) == [("billing", ()), ("delivery", ())]


def test_read_categories_takes_mapping():
    assert read_categories({"billing": ["charged twice", "refund"], "delivery": []}) == EXPECTED
    assert read_categories({"billing": "refund"}) == [("billing", ("refund",))]


@pytest.mark.parametrize(
    "content",
    [
        "category,example\nbilling,charged twice\ndelivery,\nbilling,refund\n",
        "\ufeffExample;Category\r\ncharged twice;billing\r\nrefund;\r\n;\r\n;delivery\r\n",
    ],
)
def test_read_categories_takes_table(tmp_path, content):
    path = tmp_path / "categories.csv"
    path.write_text(content, encoding="utf-8")
    assert read_categories(path) == read_categories(str(path)) == EXPECTED


def test_read_categories_takes_table_of_names(tmp_path):
    (tmp_path / "categories.csv").write_text("category\nbilling\nwait time\n")
    assert read_categories(tmp_path / "categories.csv") == [("billing", ()), ("wait time", ())]


@pytest.mark.parametrize("source", ["missing.csv", [], ",", ["?"], [1], {"a": [1]}, 3, list(map(str, range(501)))])
def test_read_categories_rejects_invalid_source(source):
    with pytest.raises(InputError) as error:
        read_categories(source)
    assert "categories" in error.value.settings
