// What the server sends. Package browse explains each field. Go sends an empty list as null.

type List<T> = T[] | null;

type Kind = "overview" | "cluster" | "gene" | "guides";

interface Page {
  network: string;
  links: List<{ name: string; template: string }>;
  kind: Kind;
  title: string;
  subtitle: string;
  notes: List<string>;
  slider: { label: string; value: number; stops: number[] };
  drawing: { nodes: List<Vertex>; edges: List<Edge>; edgeLegend: { title: string }; sizes: string };
  style: { nodes: Key; edges: Key; palette: string[] };
  facts: List<Fact>;
  clusters: List<ClusterRow>;
  gene: GeneRow | null;
  genes: List<GeneRow>;
  guides: List<GuideRow>;
  terms: { namespace: string; namespaces: List<string>; note: string; rows: List<TermRow> } | null;
  known: List<KnownTerm>;
  hasMatrix: boolean;
}

interface Fact { name: string; value: string }
interface Vertex { id: string; label: string; detail: string[]; x: number; y: number; size: number; marked: boolean }
interface Edge { a: number; b: number }
interface Mark { label: string; color: string; width?: number }
interface Key { title: string; marks: List<Mark>; of: number[] }

interface ClusterRow { id: string; term: string; genes: number; connectivity?: number }
interface GeneRow {
  id: string;
  name?: string;
  description?: string;
  phenotype?: string;
  cluster?: string;
  degree: number;
  hops?: number;
  score?: number;
  value?: number;
  isGuide?: boolean;
  subpathway?: string;
}
interface GuideRow extends GeneRow { status: string }
interface CandidateRow extends GeneRow { rank: number; fdr: number; guideCount: number; guides: string }
interface Candidates { notes: List<string>; rows: List<CandidateRow> }

interface Term { id: string; name: string; namespace: string }
interface TermRow extends Term { hits: number; tested: number; size: number; score: number; known: boolean }
interface KnownTerm extends Term { evidence: string; dropped: string }

/** null is a missing value. */
type Numbers = (number | null)[];
interface Scale { unit: string; isLinear: boolean; grouping: string; groupings: string[]; groupNames: string[] }
interface Profile extends Scale { sampleCounts: number[]; means: Numbers; points: number[][] }
interface HeatMap extends Scale {
  notes: List<string>;
  columnNames: string[];
  columnCounts: number[];
  rows: List<{ id: string; label: string; zScores: Numbers }>;
}
interface Scatter extends Scale {
  samples: string[];
  values: [Numbers, Numbers];
  groups: number[];
  correlation: number | null;
  sampleCount: number;
}
interface Pair { genes: [GeneRow, GeneRow]; facts: Fact[]; scatter: Scatter | null; note: string }

interface Matches { best: List<{ kind: Kind; id: string; title: string; detail: string }>; total: number }

// The page's own types.

type Content = (Node | string)[];
interface Point { x: number; y: number }
/** A point p of the layout is at p * scale + (x, y) in a frame of width by height CSS pixels. */
interface Viewport { x: number; y: number; scale: number; width: number; height: number }
