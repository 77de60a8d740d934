"""What the operator does on the live page, and what is then to be seen."""

import re

from playwright.sync_api import expect

from tests.streamer.harness import wait_for


def ink(page, name, canvas="picture"):
    return page.evaluate("([canvas, name]) => countInk(canvas, name)", [canvas, name])


def wait_until_stable(page):
    expect(page.locator("#steadiness")).to_have_text("✓ Stable")


def capture(page):
    """Presses the pedal, again if a busy machine let the picture go stale just then."""
    count = page.locator("#captures li").count()

    def pressed():
        page.evaluate("document.getElementById('notice').textContent = ''")
        page.keyboard.press("Space")
        expect(page.locator("#notice")).to_contain_text(re.compile("[Cc]aptured"))
        return "✓" in page.locator("#notice").text_content()

    wait_for(pressed)
    expect(page.locator("#captures li")).to_have_count(count + 1)


def sent_by(page, gesture):
    """The action that the service accepted."""
    with page.expect_response("**/action") as answer:
        gesture()
    assert answer.value.ok
    expect(page.locator("#prompt")).to_be_hidden()
    return answer.value.request.post_data_json
