import pytest

from tests.support.documents import tenant_file, unique

IS_WHOLE = "title => title.scrollWidth <= title.clientWidth && title.scrollHeight <= title.clientHeight + 1"


@pytest.mark.parametrize("width", [390, 1366])
def test_an_admin_pages_title_can_be_read_beside_a_long_tenant_name(visit, live, hook, width):
    slug = unique("north")
    shop = live.apply(
        tenant_file(slug, hook.url, tenant={"slug": slug, "name": "Northern Hemisphere Outdoor Supplies Ltd"})
    )
    page = visit(f"{live.url}/admin/?tenant={shop.slug}", "admin", width=width)
    for path, text in [("tenants/connection/", "Connections"), ("approvals/slackchannel/add/", "Add alert channel")]:
        page.goto(f"{live.url}/admin/{path}")
        title = page.locator(".mehet-title")
        assert (title.inner_text().strip(), title.evaluate(IS_WHOLE)) == (text, True)
        assert title.bounding_box()["width"] > 80
        assert page.evaluate("document.documentElement.scrollWidth") <= width
