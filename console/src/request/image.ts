import { list } from "../format";
import { makeTensor, type Shape, type Tensor } from "../tensor/tensor";

export const SCALINGS = {
  imagenet: "ImageNet's mean and deviation",
  unit: "0 to 1",
  signed: "−1 to 1",
  raw: "0 to 255",
};

export type Scaling = keyof typeof SCALINGS;

const SCALES: Record<Scaling, (level: number, channel: number) => number> = {
  imagenet: (level, c) => (level / 255 - [0.485, 0.456, 0.406][c]) / [0.229, 0.224, 0.225][c],
  unit: (level) => level / 255,
  signed: (level) => level / 127.5 - 1,
  raw: (level) => level,
};

/** Where the 1 or 3 channels of an image's shape are, if it could be one. */
export function channelsOf(shape: Shape): "first" | "last" | undefined {
  if (shape.length !== 3 && shape.length !== 4) return undefined;
  if ([1, 3].includes(shape.at(-3)!)) return "first";
  return [1, 3].includes(shape.at(-1)!) ? "last" : undefined;
}

/** The image as the model gets it: stretched to `shape`, on white, and grey if it has one channel. */
export async function pixelsOf(file: File, shape: Shape): Promise<ImageData> {
  const order = channelsOf(shape);
  if (!order) throw new Error(`an image needs 1 or 3 channels, first or last, got ${list(shape)}`);
  const [a, b, c] = shape.slice(-3);
  const [channels, height, width] = order === "first" ? [a, b, c] : [c, a, b];
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is not an image that this browser can read`);
  });
  const pen = new OffscreenCanvas(width, height).getContext("2d")!;
  pen.imageSmoothingQuality = "high";
  pen.fillStyle = "white";
  pen.fillRect(0, 0, width, height);
  pen.drawImage(bitmap, 0, 0, width, height);
  const pixels = pen.getImageData(0, 0, width, height);
  const { data: rgba } = pixels;
  for (let at = 0; channels === 1 && at < rgba.length; at += 4) {
    rgba.fill(
      Math.round(0.299 * rgba[at] + 0.587 * rgba[at + 1] + 0.114 * rgba[at + 2]),
      at,
      at + 3,
    );
  }
  return pixels;
}

/** The same, scaled, and repeated for each sample. */
export async function imageTensor(file: File, shape: Shape, scaling: Scaling): Promise<Tensor> {
  const { data: rgba, width, height } = await pixelsOf(file, shape);
  const first = channelsOf(shape) === "first";
  const [tensor, area, channels] = [
    makeTensor("float32", shape),
    width * height,
    shape.at(first ? -3 : -1)!,
  ];
  for (let i = 0; i < tensor.data.length; i++) {
    const channel = (first ? Math.floor(i / area) : i) % channels;
    const at = 4 * ((first ? i : Math.floor(i / channels)) % area);
    tensor.data[i] = SCALES[scaling](rgba[at + channel], channel);
  }
  return tensor;
}
