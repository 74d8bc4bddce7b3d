// Package geneid resolves the gene names that users type or list to the genes of a matrix or network.
//
// A name is compared with these keys, and the first kind that matches decides:
//
//  1. the gene IDs;
//  2. the symbols, and then the synonyms, if the resolver has any;
//  3. the same keys without regard to letter case or white space;
//  4. the gene IDs without a version suffix such as ".1" on one side.
//
// A name that matches several genes at its first matching step is ambiguous, and resolves to none.
package geneid
