// Chooses what the page is: a file under review, one live stream, or the overview of them all.

import { byId } from "./dom.js";
import { showLive } from "./live.js";
import { showOverview } from "./overview.js";
import { Review } from "./review.js";

const query = new URLSearchParams(location.search);
const { dataset } = document.body;
if (dataset.program === "review") {
  dataset.mode = "review";
  new Review();
} else if (query.has("stream")) {
  dataset.mode = "live";
  showLive(query.get("stream"));
} else {
  dataset.mode = "overview";
  showOverview(!query.has("all"));
}
byId("help").onclick = () => byId("help-dialog").showModal();
