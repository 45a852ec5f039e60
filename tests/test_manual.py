import re

from tests.manual import PAGES, TABLES, with_current_tables


def test_generated_tables_are_current():
    assert set(re.findall(r"<!-- table: (\w+)", "".join(page.read_text() for page in PAGES))) == set(TABLES)
    assert not [page.name for page in PAGES if page.read_text() != with_current_tables(page)], "python -m tests.manual"


def test_links_lead_somewhere():
    for page in [PAGES[0].parents[1] / "README.md", *PAGES]:
        for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (file or page.name)
            assert target.exists(), (page.name, file)
            if heading:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert heading in anchors, (page.name, heading)
