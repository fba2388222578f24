// Two penguins, and the three trees that counted most for each.
// Usage: node penguins.js [HOST:PORT]

import { connect } from "./hedgerow.js";

const rows = [
  { island: "Biscoe", bill_length_mm: 47.5, bill_depth_mm: 15.0,
    flipper_length_mm: 218, body_mass_g: 4950, sex: "female", year: 2009 },
  { island: "Dream", bill_length_mm: 37.2, bill_depth_mm: 18.1,
    flipper_length_mm: 178, body_mass_g: null, sex: null, year: 2007 },
];

const client = connect(process.argv[2] ?? "localhost:8081");
const answer = await client.predict("penguins", rows, { top: 3 });
client.close();

// Arrays are flat and row-major. With three classes, a tree contributes to three scores.
const { learners, width, top, contributions } = answer.breakdown;
const classes = answer.classes.texts;
for (const [row, label] of answer.labelIndices.entries()) {
  const probability = answer.probabilities[row * classes.length + label];
  console.log(`${classes[label]} ${probability.toFixed(3)}`);
  for (let entry = row * width; entry < (row + 1) * width; entry++) {
    const share = contributions[entry * classes.length + label];
    console.log(`  ${learners[top.indices[entry]]} ${share.toFixed(3)}`);
  }
}
