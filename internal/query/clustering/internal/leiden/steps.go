package leiden

import (
	"context"
	"slices"

	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/parallel"
)

// initializeQueue queues every node of l, computes the communities' sizes and volumes, and returns the unused community IDs.
func (s *state) initializeQueue(l *level) (queue, unusedIDs []int32) {
	nodeCount := len(l.edges)
	queue = s.nodeBuffer[:nodeCount]
	clear(s.communityVolumes[:nodeCount])
	clear(s.sizes[:nodeCount])
	for node, community := range l.communities {
		s.communityVolumes[community] += l.volumes[node]
		s.sizes[community]++
		// Only the first pass shuffles. Few nodes move later, and index order is the fastest.
		index := node
		if s.topLevel == 0 {
			index = s.random.IntN(node + 1)
		}
		queue[node] = queue[index]
		queue[index] = int32(node)
		s.isQueued[node] = true
	}
	unusedIDs = s.indexBuffer[:0]
	for community, size := range s.sizes[:nodeCount] {
		if size == 0 {
			unusedIDs = append(unusedIDs, int32(community))
		}
	}
	return queue, unusedIDs
}

// moveNodes moves nodes of l to better communities until none has one. It returns the gain, in the unit of runPass.
func (s *state) moveNodes(l *level) float64 {
	// A move must gain more than rounding error, and visits are bounded, so that nodes cannot cycle.
	const tolerance, maxVisitsPerNode = 1e-6, 1000
	const newCommunity = -1
	nodeCount := len(l.edges)
	queue, unusedIDs := s.initializeQueue(l) // queue is a ring buffer.
	weights := s.accumulators.Get(0)
	isQueued := s.isQueued
	volumes := s.communityVolumes[:nodeCount]
	sizes := s.sizes[:nodeCount]
	var totalGain float64
	head := 0
	queuedCount := nodeCount
	for visitCount := 0; queuedCount > 0 && visitCount < maxVisitsPerNode*nodeCount; visitCount++ {
		if head%prefetchNodes == 0 {
			l.prefetchEdges(queue[head:min(nodeCount, head+prefetchNodes)])
		}
		node := queue[head]
		isQueued[node] = false
		queuedCount--
		head++
		if head == nodeCount {
			head = 0
		}
		current := l.communities[node]
		volume := l.volumes[node]
		cost := volume * s.penalty
		adjacent := weights.keys[:weights.addEdges(0, l.edges[node], l.communities)]
		currentWeight := float64(weights.sums[current])
		currentGain := currentWeight - float64(cost*(volumes[current]-volume))
		best := current
		bestGain := currentGain + float64(tolerance*(currentWeight+float64(tolerance*volume)))
		if bestGain < 0 && sizes[current] > 1 {
			best = newCommunity
			bestGain = 0
		}
		for _, community := range adjacent {
			if gain := float64(weights.popSum(community)) - float64(cost*volumes[community]); gain > bestGain {
				best = community
				bestGain = gain
			}
		}
		if best == current {
			continue
		}
		if best == newCommunity {
			best = unusedIDs[len(unusedIDs)-1]
			unusedIDs = unusedIDs[:len(unusedIDs)-1]
		}
		sizes[current]--
		sizes[best]++
		if sizes[current] == 0 {
			unusedIDs = append(unusedIDs, current)
		}
		volumes[current] -= volume
		volumes[best] += volume
		l.communities[node] = best
		totalGain = totalGain + bestGain - currentGain
		for _, edge := range l.edges[node] {
			if !isQueued[edge.Target] && l.communities[edge.Target] != best {
				tail := head + queuedCount
				if tail >= nodeCount {
					tail -= nodeCount
				}
				queue[tail] = edge.Target
				isQueued[edge.Target] = true
				queuedCount++
			}
		}
	}
	return totalGain
}

// shuffleCommunities returns the nodes of each non-empty community of l, in random order.
func (s *state) shuffleCommunities(l *level) [][]int32 {
	var communities [][]int32
	buffer := s.nodeBuffer
	indexByID := s.indexBuffer
	for community, size := range s.sizes[:len(l.edges)] {
		if size > 0 {
			indexByID[community] = int32(len(communities))
			communities = append(communities, buffer[:0:size])
			buffer = buffer[size:]
		}
	}
	for node, community := range l.communities {
		nodes := append(communities[indexByID[community]], int32(node))
		index := s.random.IntN(len(nodes))
		nodes[len(nodes)-1] = nodes[index]
		nodes[index] = int32(node)
		communities[indexByID[community]] = nodes
	}
	return communities
}

// refineCommunity splits the community that consists of nodes into well-connected
// groups. It writes only the entries of those nodes, so communities may be refined concurrently.
func (s *state) refineCommunity(weights *accumulator, l *level, nodes []int32) {
	community := l.communities[nodes[0]]
	communityVolume := s.communityVolumes[community]
	groups := s.groups
	volumes := s.groupVolumes
	cutWeights := s.cutWeights
	sizes := s.sizes
	for i, node := range nodes {
		if i%prefetchNodes == 0 {
			l.prefetchEdges(nodes[i:min(len(nodes), i+prefetchNodes)])
		}
		var cutWeight float32
		for _, edge := range l.edges[node] {
			cutWeight += selectIfEqual(l.communities[edge.Target], community, edge.Weight)
		}
		groups[node] = node
		volumes[node] = l.volumes[node]
		cutWeights[node] = float64(cutWeight)
		sizes[node] = 1
	}
	isWellConnected := func(group int32) bool {
		return cutWeights[group] >= s.penalty*volumes[group]*(communityVolume-volumes[group])
	}
	for i, node := range nodes {
		if i%prefetchNodes == 0 {
			l.prefetchEdges(nodes[i:min(len(nodes), i+prefetchNodes)])
		}
		if sizes[node] != 1 || !isWellConnected(node) {
			continue
		}
		internalEdges := resize(weights.edgeBuffer, len(l.edges[node]))
		weights.edgeBuffer = internalEdges
		internalCount := 0
		for _, edge := range l.edges[node] {
			internalEdges[internalCount] = edge
			internalCount += numeric.BoolToInt(l.communities[edge.Target] == community)
		}
		best := node
		var bestGain, bestWeight float64
		cost := l.volumes[node] * s.penalty
		for _, group := range weights.keys[:weights.addEdges(0, internalEdges[:internalCount], groups)] {
			weight := float64(weights.popSum(group))
			if gain := weight - float64(cost*volumes[group]); gain > bestGain && isWellConnected(group) {
				best = group
				bestGain = gain
				bestWeight = weight
			}
		}
		if best != node {
			groups[node] = best
			sizes[node] = 0
			sizes[best]++
			volumes[best] += volumes[node]
			cutWeights[best] += cutWeights[node] - float64(2*bestWeight)
		}
	}
}

// collectGroups numbers the refined groups community by community, sets l.parents, and returns each group's nodes.
func (s *state) collectGroups(l *level, communities [][]int32) [][]int32 {
	var groups [][]int32
	buffer := s.indexBuffer
	for _, nodes := range communities {
		for _, node := range nodes {
			if size := s.sizes[node]; size > 0 {
				l.parents[node] = int32(len(groups))
				groups = append(groups, buffer[:0:size])
				buffer = buffer[size:]
			}
		}
	}
	for node := range l.parents {
		parent := l.parents[s.groups[node]]
		l.parents[node] = parent
		groups[parent] = append(groups[parent], int32(node))
	}
	return groups
}

// aggregateGroups makes each of the groups of fine a node of coarse, in the same community.
func (s *state) aggregateGroups(ctx context.Context, fine, coarse *level, groups [][]int32) error {
	const nodesPerTask = 128
	nodeCount := len(groups)
	coarse.edges = resize(coarse.edges, nodeCount)
	coarse.volumes = resize(coarse.volumes, nodeCount)
	coarse.communities = resize(coarse.communities, nodeCount)
	coarse.parents = resize(coarse.parents, nodeCount)
	capacities := s.sizes[:nodeCount]
	totalCapacity := 0
	for node, members := range groups {
		edgeCount := 0
		for _, member := range members {
			edgeCount += len(fine.edges[member])
		}
		capacities[node] = int32(min(edgeCount, nodeCount))
		totalCapacity += int(capacities[node])
		coarse.volumes[node] = s.groupVolumes[s.groups[members[0]]]
		// A community's ID is its first node.
		coarse.communities[node] = int32(node)
		if node > 0 && fine.communities[members[0]] == fine.communities[groups[node-1][0]] {
			coarse.communities[node] = coarse.communities[node-1]
		}
	}
	coarse.edgeBuffer = resize(coarse.edgeBuffer, totalCapacity)
	buffer := coarse.edgeBuffer
	for node, capacity := range capacities {
		coarse.edges[node] = buffer[:0:capacity]
		buffer = buffer[capacity:]
	}
	return parallel.Ranges(ctx, s.countWorkers(fine), nodeCount, nodesPerTask, func(worker, start, end int) error {
		weights := s.accumulators.Get(worker)
		for node := start; node < end; node++ {
			fine.prefetchEdges(groups[node])
			neighborCount := 0
			for _, member := range groups[node] {
				neighborCount = weights.addEdges(neighborCount, fine.edges[member], fine.parents)
			}
			edges := coarse.edges[node]
			for _, neighbor := range weights.keys[:neighborCount] {
				weight := weights.popSum(neighbor)
				if int(neighbor) != node {
					edges = append(edges, halfEdge{Target: neighbor, Weight: weight})
				}
			}
			coarse.edges[node] = edges
		}
		return nil
	})
}

// resize returns a slice with the given length and unspecified contents, reusing buffer if it is large enough.
func resize[T any](buffer []T, length int) []T { return slices.Grow(buffer[:0], length)[:length] }
