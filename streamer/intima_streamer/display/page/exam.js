// The exam in progress: its details, its captures, and the start of the next one.

import { command } from "./api.js";
import { editDetails } from "./details.js";
import { byId, clock, element, fill, fixed, notify, setText } from "./dom.js";

// Returns what shows the exam.
export function runExam(streamPath, screen) {
  let exam = null;
  const examPath = () => `api/exams/${exam?.id}`;
  const showDetails = editDetails(examPath);

  byId("capture").onclick = async () => {
    if (!screen.current) return notify("Not captured: the picture is not live.", "bad");
    const { picture_id, reading } = screen.view;
    if (await command(`${streamPath}/capture`, { picture_id })) {
      notify(`✓ Captured ${reading.imt_mm == null ? "plaque" : `${fixed(reading.imt_mm, 2)} mm`}`);
    }
  };

  async function startNext() {
    if (await command(`${streamPath}/new-exam`)) notify("New exam started");
  }
  byId("new-exam").onclick = () => byId("new-exam-dialog").showModal();
  byId("new-exam-confirm").onclick = byId("other-patient").onclick = startNext;
  byId("same-patient").onclick = () => command(`${examPath()}/continue`);

  function captureRow({ id, captured_s, place, value, note, discarded }) {
    const ariaLabel = `${discarded ? "Restore" : "Discard"} the capture of ${clock(captured_s)}`;
    const onclick = () => command(`${examPath()}/discard`, { capture: id, discarded: !discarded });
    return element(
      "li",
      { className: discarded ? "rejected" : "" },
      element("strong", {}, value),
      element("span", {}, place, element("small", {}, `${clock(captured_s)} · ${note}`)),
      element(
        "button",
        { ariaLabel, title: ariaLabel, className: "small", onclick },
        discarded ? "↺" : "✕",
      ),
    );
  }

  return (latest) => {
    exam = latest;
    showDetails(exam);
    setText(byId("exam-title"), `Exam of ${clock(exam.started_s)}`);
    byId("patient-question").hidden = !exam.in_doubt;
    fill(byId("captures"), exam.captures.toReversed(), captureRow);
    const kept = exam.captures.some(({ discarded }) => !discarded);
    for (const [id, name] of [
      ["report", "report.html"],
      ["captures-csv", "captures.csv"],
    ]) {
      if (kept) byId(id).href = `${examPath()}/${name}`;
      else byId(id).removeAttribute("href");
    }
  };
}
