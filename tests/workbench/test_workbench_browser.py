"""The workbench, as a process of its own, in Chromium."""

import pandas as pd
from pytest import approx

import rulec
from tests.conftest import BUYS_COMPUTER, PENGUINS
from tests.workbench.client import towns, workbench

MARKUP = "</script><img src=x onerror=alert(1)> 'a' &amp; {{b}}"


def edit(page, field, text):
    page.fill(f"[name={field}]", text)
    page.locator("#preview[aria-busy=false]").wait_for()


def route(page, field="missing"):
    return page.locator(f"#{field} option:checked").inner_text()


def in_sight(page, selector):
    box = page.locator(selector).bounding_box()
    return 0 <= box["y"] <= page.viewport_size["height"] - box["height"]


def click(page, pane, name):
    with page.expect_navigation():
        page.locator(pane).get_by_text(name, exact=True).click()


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name, exact=True).click()
    return download.value.path().read_text(encoding="utf-8")


def tree(page):
    return page.locator("#tree a").all_inner_texts()


def test_the_textbook_tree_by_clicks(page, tmp_path):
    with workbench(tmp_path, BUYS_COMPUTER, "buys_computer") as address:
        page.goto(address)
        assert page.inner_text(".column p") == "age gain 0.247"
        for node, column in (("all rows", "age"), ("age = youth", "student"), ("age = senior", "credit_rating")):
            click(page, "#tree", node)
            click(page, "#data", column)
            click(page, "#split", "Make this split")
        assert page.inner_text("#policy").count("IF") == 5 and "training accuracy" in page.inner_text("#rules")
        rules = rulec.parse(downloaded(page, "DSL"))
        assert (downloaded(page, "Python"), downloaded(page, "duckdb")) == (
            rules.to_python(),
            rules.to_sql("duckdb") + "\n",
        )
    assert rules.diff(rulec.learn(BUYS_COMPUTER, "buys_computer", algorithm="id3", prune=False)).same
    assert {each.name for each in tmp_path.iterdir()} - {"s.json.lock"} == {"s.json"}


def test_cuts_undo_and_a_restart(page, tmp_path):
    with workbench(tmp_path, PENGUINS, "species", "--holdout", "0") as address:
        page.goto(address)
        with page.expect_navigation():
            page.locator(".column", has_text="body_mass_g").locator(".bar").click()
        assert 3800 < float(page.input_value("[name=cuts]")) < 4300
        page.locator(".open .bar").click(position={"x": 30, "y": 5})
        assert len(page.input_value("[name=cuts]").split()) == 2
        page.fill("[name=cuts]", "3,5")
        page.get_by_text("Cannot cut at '3,5'").wait_for()
        page.fill("[name=cuts]", "4800, 3500")
        page.locator("#preview th").get_by_text("body_mass_g >= 4800").wait_for()
        page.select_option("#missing", "own")
        page.get_by_text("body_mass_g IS MISSING").wait_for()
        table = pd.read_csv(PENGUINS)
        light = table["species"][table["body_mass_g"] < 3500].value_counts()
        assert page.locator("#preview tbody td").all_inner_texts()[1:4] == [
            str(light["Adelie"]),
            str(light["Chinstrap"]),
            "0",
        ]
        with page.expect_navigation():
            page.press("[name=cuts]", "Enter")
        by_hand = tree(page)
        assert by_hand[1::2] == ["body_mass_g < 3500", "body_mass_g >= 4800"] and len(by_hand) == 5
        click(page, "#tree", "body_mass_g < 3500")
        click(page, "#data", "Let the learner finish")
        finished = tree(page)
        click(page, "header", "Undo")
        assert tree(page) == by_hand != finished
        page.locator("#undo:focus").wait_for()
        with page.expect_navigation():
            page.keyboard.press("Enter")
        page.locator("#undo[aria-disabled=true]:focus").wait_for()
        click(page, "header", "Redo")
    with workbench(tmp_path, PENGUINS, "species", "--holdout", "0") as address:
        page.goto(address)
        assert tree(page) == by_hand
        click(page, "header", "Redo")
        assert tree(page) == finished
        click(page, "#tree", "body_mass_g < 3500")
        click(page, "#data", "Collapse")
        assert tree(page) == finished and "This erases" in page.inner_text("#question")
        click(page, "#question", "Erase and go on")
        page.select_option("[name=label]", label="Gentoo")
        click(page, "#data", "Give this class")
        assert tree(page) == by_hand and "IF body_mass_g < 3500 THEN species = Gentoo" in page.inner_text("#policy")


def test_groups_of_categories_with_markup(page, tmp_path):
    pd.DataFrame({MARKUP: [MARKUP, "b", "c"] * 30, "y": [MARKUP, "no", "no"] * 30}).to_csv(
        tmp_path / "t.csv", index=False
    )
    with workbench(tmp_path, "t.csv", "y") as address:
        page.goto(address)
        click(page, ".column p", MARKUP)
        edit(page, "group2", "2")
        page.select_option("#unseen", index=0)
        click(page, "#split", "Make this split")
        assert "takes unseen" in page.locator("#tree li").nth(1).inner_text()
        assert (
            "held-out accuracy" in page.locator("#rules table").first.inner_text() and page.locator("img").count() == 0
        )
        rules = rulec.parse(downloaded(page, "DSL"))
    assert rules.predict({MARKUP: [MARKUP, "b", "c", "new", None]}).tolist() == [MARKUP, "no", "no", MARKUP, "no"]


def test_the_route_of_missing_values_stays_where_it_was_put(page, tmp_path):
    with workbench(tmp_path, PENGUINS, "species") as address:
        page.goto(address)
        click(page, "#data", "body_mass_g")
        edit(page, "cuts", "4000 5000")
        page.select_option("#missing", index=1)
        chosen = "body_mass_g >= 4000 AND body_mass_g < 5000"
        for typo, message in (
            ("4000 5000 3", "beyond"),
            ("4000 4000", "twice"),
            ("4 000", "one number or two"),
            ("x", "Cannot"),
        ):
            edit(page, "cuts", typo)
            assert message in page.inner_text("#preview")
        for passing in ("", "3500"):
            edit(page, "cuts", passing)
        edit(page, "cuts", "3000 3500 4000 5000")
        assert route(page) == chosen
        click(page, "#split", "Make this split")
        assert "takes missing" in page.locator("#tree li", has_text=chosen).inner_text()


def test_a_split_is_adjusted_and_its_form_outlasts_links(page, tmp_path):
    with workbench(tmp_path, PENGUINS, "species") as address:
        page.goto(address)
        click(page, "#data", "body_mass_g")
        edit(page, "cuts", "3333 5000")
        click(page, "#split", "Make this split")
        click(page, "#tree", "body_mass_g >= 5000")
        click(page, "#data", "Give this class")
        click(page, "#tree", "all rows")
        click(page, "#data", "Adjust this split")
        assert page.input_value("[name=cuts]") == "3333; 5000"
        mark = page.locator(".cut").first.bounding_box()
        page.mouse.click(mark["x"] + mark["width"] / 2 + 3, page.locator(".open .bar").bounding_box()["y"] + 5)
        assert page.input_value("[name=cuts]") == "5000"
        for pane, link in (("#data", "Gini"), ("#compiled", "post-pruned"), ("#tree", "body_mass_g < 3333")):
            click(page, pane, link)
        click(page, "#tree", "all rows")
        page.reload()
        assert page.input_value("[name=cuts]") == "5000"
        click(page, "#split", "Make this split")
        assert tree(page) == ["all rows", "body_mass_g < 5000", "body_mass_g >= 5000"]
        assert "pinned class" in page.locator("#tree li").last.inner_text()
        click(page, "#data", "island")
        click(page, "#split", "Cancel")
        click(page, "#data", "gain ratio")
        assert page.locator("#split").count() == 0


def test_what_pruning_overrules_is_said_and_can_be_pinned(page, tmp_path):
    with workbench(tmp_path, PENGUINS, "species") as address:
        page.goto(address + "&rules=pruned")
        click(page, "#data", "island")
        click(page, "#split", "Make this split")
        click(page, "#tree", "island = Torgersen")
        page.select_option("[name=label]", label="Gentoo")
        page.uncheck("[name=pin]")
        click(page, "#data", "Give this class")
        assert "Your class is overruled" in page.inner_text("#overruled")
        click(page, "#overruled form:has-text('Your class')", "Pin it")
        assert page.inner_text("#policy").startswith("IF island = Torgersen THEN species = Gentoo")
        assert "Your class" not in page.inner_text("#rules")


def test_many_categories_and_their_labels(page, tmp_path):
    sizes = {"first": 200, "narrow": 40, "wide": 460, "last": 100}
    kinds = [name for name, size in sizes.items() for _ in range(size)]
    table = {"kind": kinds, "town": [f"t{at % 200}" for at in range(800)], "y": [at % 3 == 0 for at in range(800)]}
    pd.DataFrame(table).to_csv(tmp_path / "t.csv", index=False)
    page.set_viewport_size({"width": 1280, "height": 800})
    with workbench(tmp_path, "t.csv", "y", "--holdout", "0", "--categorical", "town") as address:
        page.goto(address)
        column = page.locator(".column", has_text="kind")
        bar, rows = column.locator(".bar").bounding_box(), 0
        assert column.locator(".axis div").all_inner_texts() == sorted(sizes)
        for name in sorted(sizes):
            box = column.get_by_title(name).bounding_box()
            assert box["x"] - bar["x"] == approx(bar["width"] * rows / 800, abs=2)
            assert box["width"] == approx(bar["width"] * sizes[name] / 800, abs=2)
            rows += sizes[name]
        click(page, "#data", "town")
        assert page.locator(".group").count() == 200
        page.click("#regroup")
        page.fill("#find", "t19")
        page.fill("#target-group", "2")
        page.click("#regroup")
        page.get_by_text("2: t19,").first.wait_for(state="attached")
        page.fill("#find", "")
        page.locator("#groups[aria-busy=false]").wait_for()
        assert all(in_sight(page, each) for each in ("#missing", "#unseen", "button.main"))
        click(page, "#split", "Make this split")
        assert "44 rows" in page.locator("#tree li").last.inner_text()


def test_a_deep_tree_on_a_phone_and_on_paper(page, tmp_path):
    pd.DataFrame({"x": range(40), "y": ["a", "b"] * 20}).to_csv(tmp_path / "t.csv", index=False)
    page.set_viewport_size({"width": 375, "height": 700})
    with workbench(tmp_path, "t.csv", "y") as address:
        for depth in range(24):
            fields = {"action": "split", "version": depth, "column": 0, "cuts": depth + 1, "node": "1." * depth}
            assert page.request.post(address.replace("/?", "/step?"), form=fields).ok
        page.goto(address)
        lefts = page.locator("#tree li > div").evaluate_all("all => all.map(each => each.offsetLeft)")[::2]
        assert len(lefts) == 25 and lefts == sorted(set(lefts))
        page.locator("#policy").wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        page.emulate_media(media="print")
        for pane in ("#tree ul", "#policy"):
            assert page.locator(pane).evaluate("pane => pane.scrollHeight <= pane.clientHeight + 1")


def test_refused_steps_lose_nothing(browser, tmp_path):
    """The `page` fixture would take a refusal's status for an error in the console."""
    with (
        workbench(tmp_path, PENGUINS, "species") as first,
        workbench(tmp_path, PENGUINS, "species") as second,
        browser.new_page() as page,
    ):
        page.goto(first)
        click(page, "#data", "body_mass_g")
        page.select_option("#missing", "own")
        edit(page, "cuts", "40000")
        click(page, "#split", "Make this split")
        assert "beyond the cut 40000" in page.inner_text("[role=alert]") and page.input_value("[name=cuts]") == "40000"
        edit(page, "cuts", "4000")
        click(page, "#split", "Make this split")
        made = tree(page)
        assert made[-1] == "body_mass_g IS MISSING"
        page.goto(second)
        assert tree(page) == made


def test_a_refusal_is_seen_and_its_form_stays_with_its_node(browser, tmp_path):
    with (
        workbench(tmp_path, PENGUINS, "species") as address,
        browser.new_page(viewport={"width": 683, "height": 650}) as page,
    ):

        def elsewhere(**fields):
            version = page.get_attribute("body", "data-version")
            assert page.request.post(address.replace("/?", "/step?"), form=fields | {"version": version}).ok

        page.goto(address)
        elsewhere(action="split", column=4, cuts="3000; 3500; 4000; 4500; 5000; 5500")
        page.select_option("[name=label]", label="Chinstrap")
        page.uncheck("[name=pin]")
        click(page, "#data", "Give this class")
        assert "has changed since" in page.inner_text("[role=alert]") and in_sight(page, "[role=alert]")
        assert page.inner_text("[name=label] :checked") == "Chinstrap" and not page.is_checked("[name=pin]")

        click(page, "#tree", "body_mass_g >= 5500")
        click(page, "#data", "bill_depth_mm")
        edit(page, "cuts", "16")
        elsewhere(action="split", column=4, cuts="4000; 5500")
        click(page, "#split", "Make this split")
        assert page.inner_text("#node") == "Node: body_mass_g >= 5500" and page.input_value("[name=cuts]") == "16"
        page.locator("[name=cuts]:focus").wait_for()
        assert in_sight(page, "[role=alert]") and in_sight(page, "[name=cuts]")

        elsewhere(action="split", column=0)
        click(page, "#split", "Make this split")
        assert page.locator("#split").count() == 0 and "no longer in the tree" in page.inner_text("#notices")


def test_consent_takes_the_step_that_is_on_screen(page, tmp_path):
    with workbench(tmp_path, PENGUINS, "species") as address:
        page.goto(address)
        click(page, "#data", "island")
        click(page, "#split", "Make this split")
        click(page, "#data", "body_mass_g")
        edit(page, "cuts", "4000")
        click(page, "#split", "Make this split")
        edit(page, "cuts", "5000")
        click(page, "#question", "Erase and go on")
        assert tree(page)[1:] == ["body_mass_g < 5000", "body_mass_g >= 5000"]
        page.select_option("[name=label]", label="Chinstrap")
        click(page, "#data", "Give this class")
        assert page.inner_text("[name=label] :checked") == "Chinstrap"
        page.select_option("[name=label]", label="Gentoo")
        click(page, "#question", "Erase and go on")
        assert page.inner_text("#tree strong") == "Gentoo"


def test_a_rare_category_is_found_and_a_hidden_typo_is_named(browser, tmp_path):
    towns().to_csv(tmp_path / "t.csv", index=False)
    with workbench(tmp_path, "t.csv", "y", "--holdout", "0") as address, browser.new_page() as page:
        page.goto(address)
        click(page, "#data", "place")
        assert "Showing 200 of 260" in page.inner_text("#groups")
        page.click("#regroup")
        edit(page, "group60", "0")
        page.fill("#find", "nowhere")
        page.get_by_text("No category at this node has that").wait_for()
        page.fill("#find", "HAMLET42")
        page.get_by_label("hamlet42").fill("2")
        click(page, "#split", "Make this split")
        assert "The group of town000 is '0'" in page.inner_text("[role=alert]")
        page.fill("#find", "town000")
        page.get_by_role("textbox", name="town000").fill("1")
        click(page, "#split", "Make this split")
        assert "place = hamlet42" in tree(page)


def test_the_page_says_what_the_learner_is_doing(page, tmp_path):
    with workbench(tmp_path, PENGUINS, "species") as address:
        page.goto(address + "&rank=cart")
        assert page.is_hidden("#learning")
        # An answer with no content leaves the page as it is while the learner works.
        page.route("**/step?*", lambda request: request.fulfill(status=204))
        page.get_by_text("Let the learner finish").click(no_wait_after=True)
        page.get_by_text("The learner is at work, by Gini. Starting…").wait_for()
        assert in_sight(page, "#learning")


def test_many_classes_on_a_phone(page, tmp_path):
    table = {"x": [at % 19 for at in range(380)], "y": [f"disease number {at % 19}" for at in range(380)]}
    pd.DataFrame(table).to_csv(tmp_path / "t.csv", index=False)
    page.set_viewport_size({"width": 380, "height": 700})
    with workbench(tmp_path, "t.csv", "y") as address:
        page.goto(address)
        page.locator("#policy").wait_for()
        assert page.locator("#rules > .scroll").evaluate("pane => pane.scrollWidth <= pane.clientWidth")
        assert page.locator(".key").evaluate_all("all => all.map(each => each.getClientRects().length)") == [1] * 19
