export type Point = [number, number];

/** The points of `"1,2,3,4"`, `[[1,2],[3,4]]` or `[1,2]`. */
export function pointsOf(written: unknown): Point[] {
  const numbers = String(written).split(",").map(Number);
  return numbers.flatMap((first, at): Point[] => at % 2 === 0 ? [[first, numbers[at + 1]]] : []);
}

export function isClosedPolygon(points: Point[]): boolean {
  return points.length >= 4 && points.flat().every(Number.isFinite) &&
    String(points[0]) === String(points.at(-1));
}

const edgesOf = (polygon: Point[]) => polygon.slice(1).map((end, at) => [polygon[at], end]);

function side([a, b]: Point[], [x, y]: Point): number {
  return Math.sign((b[0] - a[0]) * (y - a[1]) - (b[1] - a[1]) * (x - a[0]));
}

function crosses(edge: Point[], other: Point[]): boolean {
  return side(edge, other[0]) !== side(edge, other[1]) && side(other, edge[0]) !== side(other, edge[1]);
}

function contains(polygon: Point[], point: Point): boolean {
  const ray: Point[] = [point, [1000, point[1] + Math.PI]];
  return edgesOf(polygon).filter((edge) => crosses(edge, ray)).length % 2 === 1;
}

/** `other` is a polygon, or a single point. */
export function overlaps(polygon: Point[], other: Point[]): boolean {
  return contains(polygon, other[0]) || contains(other, polygon[0]) ||
    edgesOf(polygon).some((edge) => edgesOf(other).some((each) => crosses(edge, each)));
}
