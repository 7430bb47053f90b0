import re


def test_the_model_page_shows_the_starter_models_results_by_make(client):
    card, page = client.get("/api/model").json()["card"], client.get("/model").text
    cells = " ".join(re.findall(r"<td[^>]*>([^<]*)</td>", page))
    for key, form in (("later_failures", ".0%"), ("later_healthy", ".1%")):
        for make, each in card[key]["makes"].items():
            drives = each["drives"]
            assert f"{make} {drives:,} {each['replace'] / drives:{form}} {each['listed'] / drives:{form}}" in cells
