// Usage: node predict.js MODEL.onnx TEXT...
// Prints one JSON line for each text: its label and score, and the aspects of a model that was exported with
// --default_outputs=aspects. onnxruntime-node ignores inputs that have defaults, so a call can't request them.
import { InferenceSession, Tensor } from "onnxruntime-node";

const [modelPath, ...texts] = process.argv.slice(2);
if (texts.length === 0) {
  console.error("Usage: node predict.js MODEL.onnx TEXT...");
  process.exit(2);
}

// At the default log level, onnxruntime warns that the inputs `phrases` and `aspects` have default values.
const session = await InferenceSession.create(modelPath, { logSeverityLevel: 3 });
const outputs = await session.run({ text: new Tensor("string", texts) });

const predictions = texts.map((text, index) => ({
  text,
  label: outputs.label.data[index],
  score: outputs.score.data[index],
  error: outputs.error.data[index],
  aspects: [],
}));
// Offsets count code points, whereas a JavaScript string's indices count UTF-16 units.
const codePoints = texts.map((text) => [...text]);
outputs.aspect_text_index?.data.forEach((textIndex, row) => {
  const term = codePoints[textIndex].slice(outputs.aspect_start.data[row], outputs.aspect_end.data[row]);
  predictions[textIndex].aspects.push({ text: term.join(""), label: outputs.aspect_label.data[row] });
});
for (const prediction of predictions) console.log(JSON.stringify(prediction));
