import type { Point } from "../ui/Stage";
import { type Rgb, type Scale, SPECIAL } from "./colours";
import { pack, type Tile } from "./pack";
import type { Patch } from "./patch";
import fragmentShader from "./tile.frag?raw";
import vertexShader from "./tile.vert?raw";

/** Where a picture lies on the canvas, in CSS pixels. */
export interface Placement {
  corner: Point;
  cell: Point;
  size: Point;
}

type Uploaded = Omit<Tile, "texels"> & { texture: WebGLTexture };

const MAX_REACH = 4;

function compile(gl: WebGL2RenderingContext): WebGLProgram {
  const program = gl.createProgram();
  const logs = [vertexShader, fragmentShader].map((source, i) => {
    const shader = gl.createShader(i === 0 ? gl.VERTEX_SHADER : gl.FRAGMENT_SHADER);
    if (!shader) throw new Error("WebGL could not make a shader");
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
    return gl.getShaderInfoLog(shader);
  });
  gl.linkProgram(program);
  if (gl.getProgramParameter(program, gl.LINK_STATUS)) return program;
  throw new Error(
    `the shaders did not load: ${[...logs, gl.getProgramInfoLog(program)].join(" ")}`,
  );
}

/** Draws patches on a canvas. It throws if WebGL2 fails, and is useless once its context is lost. */
export class Painter {
  private readonly gl: WebGL2RenderingContext;
  private readonly program: WebGLProgram;
  private readonly uploads = new Map<Patch, Uploaded[]>();
  private unit = 1;

  constructor(private readonly canvas: HTMLCanvasElement) {
    // A kept buffer lets the browser copy or save the picture.
    const gl = canvas.getContext("webgl2", { antialias: false, preserveDrawingBuffer: true });
    if (!gl) throw new Error("this browser has no WebGL2, which tensors are drawn with");
    this.gl = gl;
    this.program = compile(gl);
    gl.useProgram(this.program);
  }

  /** Later patches cover earlier ones. */
  paint(patches: Patch[], scale: Scale, at: Placement, allFinite: boolean): void {
    const { gl, canvas } = this;
    const unit = Math.max(Math.abs(scale.low), Math.abs(scale.high));
    this.keepOnly(unit === this.unit ? patches : []);
    this.unit = unit;
    const ratio = devicePixelRatio;
    gl.viewport(0, 0, canvas.width, canvas.height);
    gl.disable(gl.SCISSOR_TEST);
    gl.clear(gl.COLOR_BUFFER_BIT);
    this.clipTo(at);
    const levels = (colours: Rgb[]) => colours.flat().map((level) => level / 255);
    gl.uniform3fv(this.uniform("ramp"), levels(scale.ramp));
    gl.uniform3fv(this.uniform("special"), levels(Object.values(SPECIAL)));
    gl.uniform2f(this.uniform("range"), scale.low / unit, scale.high / unit);
    const reach = (size: number) => (allFinite ? 0 : Math.min(Math.ceil(1 / size), MAX_REACH));
    for (const patch of patches) {
      const { rows, columns } = patch;
      const [width, height] = [at.cell.x * columns.step * ratio, at.cell.y * rows.step * ratio];
      const left = (at.corner.x + columns.first * at.cell.x) * ratio;
      const top = canvas.height - (at.corner.y + rows.first * at.cell.y) * ratio;
      gl.uniform2f(this.uniform("cellSize"), width, height);
      gl.uniform2i(this.uniform("reach"), reach(width), reach(height));
      for (const tile of this.uploads.get(patch) ?? this.upload(patch)) {
        gl.bindTexture(gl.TEXTURE_2D, tile.texture);
        gl.uniform2f(this.uniform("cells"), tile.columns, tile.rows);
        gl.uniform2f(this.uniform("corner"), left + tile.column * width, top - tile.row * height);
        gl.drawArrays(gl.TRIANGLES, 0, 3);
      }
    }
  }

  /** Browsers allow only a few contexts at once. */
  close(): void {
    this.gl.getExtension("WEBGL_lose_context")?.loseContext();
  }

  private uniform(name: string) {
    return this.gl.getUniformLocation(this.program, name);
  }

  // A sampled patch's last cells reach past the picture's edge.
  private clipTo({ corner, size }: Placement): void {
    const { gl, canvas } = this;
    const right = Math.min((corner.x + size.x) * devicePixelRatio, canvas.width);
    const bottom = Math.min((corner.y + size.y) * devicePixelRatio, canvas.height);
    const [width, height] = [right, bottom].map((edge) => Math.max(0, Math.round(edge)));
    gl.enable(gl.SCISSOR_TEST);
    gl.scissor(0, canvas.height - height, width, height);
  }

  private upload(patch: Patch): Uploaded[] {
    const { gl } = this;
    const tiles = pack(patch, gl.getParameter(gl.MAX_TEXTURE_SIZE) as number, this.unit);
    const uploaded = tiles.map(({ texels, ...tile }) => {
      const texture = gl.createTexture();
      gl.bindTexture(gl.TEXTURE_2D, texture);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
      const { width, rows } = tile;
      gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA32F, width, rows, 0, gl.RGBA, gl.FLOAT, texels);
      return { ...tile, texture };
    });
    if (gl.getError() === gl.OUT_OF_MEMORY) throw new Error("the graphics memory is full");
    this.uploads.set(patch, uploaded);
    return uploaded;
  }

  private keepOnly(patches: Patch[]): void {
    for (const [patch, tiles] of this.uploads) {
      if (patches.includes(patch)) continue;
      for (const { texture } of tiles) this.gl.deleteTexture(texture);
      this.uploads.delete(patch);
    }
  }
}
