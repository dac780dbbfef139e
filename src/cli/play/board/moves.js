// Finds the legal move that a person means, and the squares that a premove may go to.
/** @import { LegalMove } from "./types.js" */

/** @param {string} square */
const fileOf = (square) => square.charCodeAt(0) - "a".charCodeAt(0);

/** The king may also be dropped on its rook. @param {LegalMove} move */
export function destinations({ uci, san }) {
  const to = uci.slice(2, 4);
  if (!san.startsWith("O-O")) return [to];
  return [to, (to[0] === "g" ? "h" : "a") + to[1]];
}

/** Without punctuation, and in lower case but for a bishop's B, which differs from the file. @param {string} text */
function plain(text) {
  const bare = text.replace(/[\sx+#=!?:-]/gi, "").replaceAll("0", "o");
  return bare.startsWith("B") ? `B${bare.slice(1).toLowerCase()}` : bare.toLowerCase();
}

/** The ways to write a move, some of which may fit other moves too. @param {LegalMove} move */
function spellings(move) {
  const { uci, san } = move;
  const [from, to, promotion] = [uci.slice(0, 2), uci.slice(2, 4), uci.slice(4)];
  const role = san.match(/^[KQRBN]/)?.[0];
  const stems = destinations(move).map((square) => from + square);
  stems.push(san.replace(/=.*/, ""));
  if (role) stems.push(...["", from[0], from[1], from].map((origin) => role + origin + to));
  return stems.flatMap((stem) => [plain(stem), plain(stem) + promotion]);
}

/** @param {string} text in algebraic or UCI notation @param {LegalMove[]} legalMoves */
export function movesMeant(text, legalMoves) {
  /** @param {string} spelling */
  const spelled = (spelling) => legalMoves.filter((move) => spellings(move).includes(spelling));
  const asTyped = spelled(plain(text));
  return asTyped.length ? asTyped : spelled(plain(text).replace(/^b/, "B"));
}

/** @param {string} text */
export const looksLikeAMove = (text) => /^(ooo?|[kqrbn]?[a-h]?[1-8]?[a-h][1-8][qrbn]?)$/i.test(plain(text));

/** Whether the piece could make this move on some later board. @param {string} piece its letter in a FEN @param {string} from @param {string} to */
function couldMove(piece, from, to) {
  const isWhite = piece !== piece.toLowerCase();
  const files = Math.abs(fileOf(to) - fileOf(from));
  const forward = (Number(to[1]) - Number(from[1])) * (isWhite ? 1 : -1);
  const ranks = Math.abs(forward);
  const [isStraight, isDiagonal] = [files === 0 || ranks === 0, files === ranks];
  switch (piece.toLowerCase()) {
    case "p":
      return forward === 1 ? files <= 1 : forward === 2 && files === 0 && from[1] === (isWhite ? "2" : "7");
    case "n":
      return files * ranks === 2;
    case "b":
      return isDiagonal;
    case "r":
      return isStraight;
    case "q":
      return isStraight || isDiagonal;
    default:
      return Math.max(files, ranks) === 1 || (from === (isWhite ? "e1" : "e8") && ranks === 0 && "acgh".includes(to[0]));
  }
}

const SQUARES = [..."abcdefgh"].flatMap((file) => [..."12345678"].map((rank) => file + rank));

/** @param {string} piece its letter in a FEN @param {string} from */
export const premoveTargets = (piece, from) => SQUARES.filter((to) => to !== from && couldMove(piece, from, to));
