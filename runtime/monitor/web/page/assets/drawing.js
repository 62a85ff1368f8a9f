// The architecture's drawing. It is shown as an image, in which no script can run.

/** @import { State } from "./api.js" */
import { fetchDrawing } from "./api.js";
import { byId } from "./dom.js";

const image = byId("drawing", HTMLImageElement);

/**
 * Fetches the drawing if the plan has changed since it was last fetched.
 * @param {State} state
 */
export async function showDrawing({ architecture, connectors }) {
  const modules = connectors.map(({ name, module }) => ` The connector ${name} uses ${module}.`);
  const description = `The architecture of ${architecture}.${modules.join("")}`;
  if (image.alt === description) return;
  const drawing = await fetchDrawing();
  URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(drawing);
  image.alt = description;
}
