// Package fused holds the predicates that BenchmarkFusedJoin runs, as weftgen compiles them.
package fused

//go:generate go tool weftgen -name Distance2D -left x:float64,y:float64 -right x:float64,y:float64 "(l.x-r.x)*(l.x-r.x) + (l.y-r.y)*(l.y-r.y) < 0.001"
//go:generate go tool weftgen -name Distance3D -left x:float64,y:float64,z:float64 -right x:float64,y:float64,z:float64 "(l.x-r.x)*(l.x-r.x) + (l.y-r.y)*(l.y-r.y) + (l.z-r.z)*(l.z-r.z) < 0.01"
//go:generate go tool weftgen -name Dot -left x:float64,y:float64,z:float64,w:float64 -right x:float64,y:float64,z:float64,w:float64 "l.x*r.x + l.y*r.y + l.z*r.z + l.w*r.w > 2.5"
//go:generate go tool weftgen -name Overlap -left x:float64,y:float64,x2:float64,y2:float64 -right x:float64,y:float64,x2:float64,y2:float64 "l.x < r.x2 AND r.x < l.x2 AND l.y < r.y2 AND r.y < l.y2"
//go:generate go tool weftgen -name IoU -left x:float64,y:float64,x2:float64,y2:float64 -right x:float64,y:float64,x2:float64,y2:float64 "3 * greatest(least(l.x2,r.x2) - greatest(l.x,r.x), 0) * greatest(least(l.y2,r.y2) - greatest(l.y,r.y), 0) > (l.x2-l.x)*(l.y2-l.y) + (r.x2-r.x)*(r.y2-r.y)"
//go:generate go tool weftgen -name Manhattan -left i:int32,j:int32,k:int32 -right i:int32,j:int32,k:int32 "abs(l.i-r.i) + abs(l.j-r.j) + abs(l.k-r.k) < 100"
//go:generate go tool weftgen -name Either -left i:int32,x:float64,y:float64 -right i:int32,x:float64,y:float64 "l.i = r.i OR (abs(l.x-r.x) < 0.02 AND abs(l.y-r.y) < 0.02)"
