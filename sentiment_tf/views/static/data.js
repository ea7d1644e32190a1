// The page's data, as `explorer_data.py` encodes it.

export const POLARITIES = ["negative", "neutral", "positive"];

const MENTION_FIELD_COUNT = 5;
const textDecoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** A review whose `text` and `mentions` are decoded on first use, so that a large page opens quickly. */
class Review {
  #text;
  #mentions;
  #textBytes;
  #mentionFields;

  constructor([row, polarity, score, group, period, rating, id, textStart, textEnd, mentionFields], allTextBytes) {
    Object.assign(this, { row, polarity, score, group, period, rating, id });
    this.#textBytes = allTextBytes.subarray(textStart, textEnd);
    this.#mentionFields = mentionFields;
  }

  get text() {
    return (this.#text ??= textDecoder.decode(this.#textBytes));
  }

  get mentions() {
    if (!this.#mentions) {
      this.#mentions = [];
      for (let index = 0; index < this.#mentionFields.length; index += MENTION_FIELD_COUNT) {
        const [topic, polarity, score, start, end] = this.#mentionFields.slice(index, index + MENTION_FIELD_COUNT);
        this.#mentions.push({ topic, polarity, score, start, end });
      }
    }
    return this.#mentions;
  }
}

function decompressBlock(id) {
  const bytes = Uint8Array.fromBase64(document.getElementById(id).textContent);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip")));
}

async function loadData() {
  const [index, textBytes] = await Promise.all([decompressBlock("index").json(), decompressBlock("texts").bytes()]);
  return { ...index, reviews: index.reviews.map((fields) => new Review(fields, textBytes)) };
}

export const data = await loadData();
