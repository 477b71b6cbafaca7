import shutil
from xml.etree import ElementTree

from tests.commands import CHECKOUT, weir, write_files

WRONG = """\
wrong:
  given: {cleaned_sales: [{invoice_id: a, user_id: ada, quantity: 2, unit_cost_gbp: 10}]}
  expect: {user_totals: [{user_id: ada, total_gbp: 21}]}
"""


def test_the_shipped_tests_pass_and_a_wrong_expectation_fails(tmp_path):
    shutil.copy(CHECKOUT / "sql" / "_tables.sql", tmp_path)
    shutil.copy(CHECKOUT / "sql" / "user_totals.sql", tmp_path / "copy.sql")
    write_files(tmp_path, {"copy.test.yaml": WRONG})

    result = weir("test", ".", tmp_path / "copy.sql", "--junit", tmp_path / "junit.xml", cwd=CHECKOUT)

    assert result.returncode == 1, result.stderr
    assert "- {user_id: ada, total_gbp: 21}\n    + {user_id: ada, total_gbp: 20}\n" in result.stdout
    assert result.stdout.endswith(" passed, 1 failed\n")
    junit = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert (junit.get("failures"), junit.get("errors")) == ("1", "0")
    assert "total_gbp: 20" in junit.find(".//testcase[@name='wrong']/failure").text
    jobs = {case.get("classname") for case in junit.iter("testcase")}
    assert jobs == {"clean-sales", "uppercase-clicks", "user-totals", "copy"}
