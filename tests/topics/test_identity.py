import pytest

from lumen_pipeline.topics.state import inherit_ids, make_slug
from lumen_pipeline.topics.terms import definitions


@pytest.mark.parametrize(
    ("label", "slug"),
    [
        ("Dad's café plans", "dads-cafe-plans"),
        ("../../etc/passwd", "etc-passwd"),
        ("Пчёлы на крыше", "пчёлы-на-крыше"),
        ("蜜蜂 屋上", "蜜蜂-屋上"),
        ("हिंदी सीखना", "हिंदी-सीखना"),
        ("Index", "index-2"),
        ("unsorted", "unsorted-2"),
        ("NUL", "nul-2"),
        ("Taken Name", "taken-name-2"),
        ("???", "topic"),
        ("蜂" * 200, "蜂" * 24),
    ],
)
def test_slugs(label, slug):
    assert make_slug(label, {"taken-name"}) == slug


def test_the_larger_part_of_a_split_keeps_the_id():
    ids, aliases = inherit_ids([["a"], ["b", "c"]], {"old": ["a", "b", "c"]}, {})
    assert (ids[1], aliases) == ("old", {})
    assert ids[0] != "old"


def test_aliases_follow_a_second_merge():
    ids, aliases = inherit_ids([["a", "b", "c"]], {"large": ["a", "b"], "small": ["c"]}, {"first": "small"})
    assert (ids, aliases) == (["large"], {"small": "large", "first": "large"})


@pytest.mark.parametrize(
    "text",
    ["Kestrel (the billing service) is down", "Kestrel, our billing service, is down", "Kestrel is a billing service."],
)
def test_a_name_is_offered_with_what_it_is(text):
    assert set(definitions(text)) == {("Kestrel", "billing", "service"), ("Kestrel", "service")}
